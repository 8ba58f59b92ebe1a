#include "certify/certifier.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "certify/declared.hpp"
#include "plan/every.hpp"
#include "stats/normal.hpp"

namespace dualfit::detail {
namespace {

/// The rows that are advised decide a line four times in five, if its estimate is the truth.
constexpr double kChanceUndecided = 0.2;

/// The part of a bound's width that falls as 1 / rows.
double fast_part(const Bound& bound, double estimate) {
  return std::max(std::abs(bound.value - estimate) - bound.normal, 0.0);
}

/// How many times the rows bring the bound, and the estimate's noise, within `distance`.
double growth_needed(const Bound& bound, double estimate, double distance) {
  const double slow =
      bound.normal + normal_upper_quantile(kChanceUndecided) * std::sqrt(bound.variance);
  const double root =
      (slow + std::sqrt(slow * slow + 4 * distance * fast_part(bound, estimate))) / (2 * distance);
  return root * root;
}

double round_up_to_two_digits(double number) {
  const double step = std::pow(10, std::max(std::floor(std::log10(number)) - 1, 0.0));
  return std::ceil(number / step) * step;
}

std::string with_commas(double count) {
  std::string text = std::to_string(std::llround(count));
  for (int i = count_of(text) - 3; i > 0; i -= 3) text.insert(i, ",");
  return text;
}

bool counts_rows_past(const Plan& plan, const Entry& entry) {
  bool counts = false;
  each_mean(entry,
            [&](const Term& term) { counts |= !!plan.losses[plan.means[term.index].loss].past; });
  return counts;
}

CertificateLine blank_line(const Line& line) {
  CertificateLine blank;
  blank.name = line.name, blank.constraint = line.constraint, blank.relation = line.relation;
  blank.limit = line.limit, blank.estimate = line.value, blank.rows = line.rows;
  blank.bound = kNaN;
  return blank;
}

}  // namespace

double scaled_width(const Bound& bound, double estimate, double factor) {
  const double fast = fast_part(bound, estimate);
  return (std::abs(bound.value - estimate) - fast) / std::sqrt(factor) + fast / factor;
}

Certifier::Certifier(Team& team, const ScoreSource& source, const Plan& plan,
                     const Partition& partition, const std::vector<TrainingLine>& trained,
                     const CertifyOptions& options)
    : task_(source.task),
      trained_lines_(trained),
      plan_(for_certificate(plan)),
      options_(options),
      rows_(source.sample.all().labeled()),
      units_(partition.units),
      losses_(team, source, plan_, partition, RowLosses::Keep::all),
      bounds_(plan_, losses_, ranges_, options) {
  for (const TrainingLine& line : trained) trained_[{line.constraint, line.name}] = &line;
  for (const Loss& loss : plan_.losses) ranges_.push_back(loss_range(source, loss, options));
  check_ranges();
}

/// Bounds clip to the range, to absorb rounding. That must not hide a range that is wrong.
void Certifier::check_ranges() const {
  for (int m = 0; m < count_of(plan_.means); ++m) {
    const Loss& loss = plan_.losses[plan_.means[m].loss];
    if (loss.is(LossType::rate)) continue;
    const Interval range = ranges_[plan_.means[m].loss];
    const double rounding = 1e-6 * (range.upper - range.lower + loss.unit);
    const auto check = [&](double value, double, std::size_t) {
      if (std::isfinite(value) && value >= range.lower - rounding &&
          value <= range.upper + rounding)
        return;
      fail(loss.custom ? quote(loss.custom->name) : loss.type->name, " is ", value,
           " on one of these rows, outside its range (", range.lower, ", ", range.upper, "). ",
           loss.custom ? "Correct the loss or its range."
                       : "Look for values far larger than any in training.");
    };
    const RowValues rows = losses_.rows({{m, 1}});
    each_range(rows.team, rows.sample.size(),
               [&](std::size_t first, std::size_t end) { rows.each(first, end, check); });
  }
}

const TrainingLine* Certifier::trained(const Entry& entry) const {
  const auto place = trained_.find({entry.line.constraint, entry.line.name});
  return place == trained_.end() ? nullptr : place->second;
}

const TrainingLine* Certifier::any_trained(const Entry& entry) const {
  const auto place = trained_.lower_bound({entry.line.constraint, ""});
  return place == trained_.end() || place->first.first != entry.line.constraint ? nullptr
                                                                                : place->second;
}

Bound Certifier::bound(const Entry& entry, int side, double delta) {
  // Any threshold that was fixed beforehand is valid, so a new group borrows another's.
  const TrainingLine* line = trained(entry) ? trained(entry) : any_trained(entry);
  return bounds_.bound(entry, line ? line->thresholds : std::vector<double>{}, side, delta);
}

std::vector<std::string> Certifier::missing_groups(const Entry& entry) const {
  std::set<std::string> missing;
  if (const TrainingLine* line = trained(entry))
    missing.insert(line->groups.begin(), line->groups.end());
  for (const std::string& group : entry.compared) missing.erase(group);
  missing.insert(entry.left_out.begin(), entry.left_out.end());
  if (missing.empty() && !entry.lone.empty()) return {"a group besides " + entry.lone};
  return {missing.begin(), missing.end()};
}

std::string Certifier::range_remedy(const Entry& entry) const {
  std::set<std::string> steps;
  each_mean(entry, [&](const Term& term) {
    const int loss = plan_.means[term.index].loss;
    if (!std::isfinite(ranges_[loss].upper - ranges_[loss].lower))
      steps.insert(range_advice(task_, plan_.losses[loss]));
  });
  if (!losses_.common_weight() && !options_.max_weight) steps.insert("declare max_weight");
  return join({steps.begin(), steps.end()}, ", and ");
}

/// Explains a line that is neither certified nor violated. `nearer` is the bound that would decide
/// it first, and `distance` how far from the estimate it may lie to do so.
void Certifier::advise(const Entry& entry, const Bound& facing, const Bound& nearer,
                       double distance, CertificateLine& line) const {
  if (!facing.exact) {
    line.advice = concat("The bound is only approximate, since one rare row could outweigh all of ",
                         "these. To certify it, ", range_remedy(entry), ".");
    return;
  }
  const double needed =
      static_cast<double>(rows_) * std::max(growth_needed(nearer, line.estimate, distance), 1.1);
  if (std::isnan(line.estimate)) {
    line.advice = "It is 0/0 on these rows, since the model chooses none of them.";
  } else if (line.limit == 0 && counts_rows_past(plan_, entry)) {
    line.advice = "No sample can show that a share is 0: to certify it, give every() a `but`.";
  } else if (!std::isfinite(facing.value)) {
    line.advice =
        "The bound is vacuous, since the declared ranges are wide for so few rows. Give more rows.";
  } else if (needed < 1e12) {
    line.rows_needed = round_up_to_two_digits(needed);
    line.advice =
        concat("About ", with_commas(line.rows_needed), " rows would ",
               estimate(entry).met || line.relation == Relation::equal ? "decide it"
                                                                       : "show it to be violated",
               ", if the estimate is right.");
  } else {
    line.advice = "The estimate is too near the limit for any likely number of rows to decide it.";
  }
}

void Certifier::judge_limit(const Entry& entry, double delta, CertificateLine& line) {
  const int side = facing_side(entry);
  const std::vector<std::string> missing = missing_groups(entry);
  const Bound facing = missing.empty() ? bound(entry, side, delta) : Bound{kNaN};
  line.bound = facing.value;
  if (missing.empty()) line.kind = facing.exact ? BoundKind::finite_sample : BoundKind::approximate;
  if (facing.exact && side * (line.limit - facing.value) >= 0) {
    line.verdict = Verdict::certified;
    return;
  }
  const Bound behind = bound(entry, -side, delta);
  const double slack = side * (line.limit - line.estimate);
  if (behind.exact && side * (behind.value - line.limit) > 0) {
    line.verdict = Verdict::violated;
  } else if (missing.empty()) {
    advise(entry, facing, slack > 0 ? facing : behind, std::abs(slack), line);
  } else {
    line.advice =
        concat("No rows here count for ", missing[0],
               missing.size() > 1 ? concat(" or ", missing.size() - 1, " more groups") : "",
               ". Add some, or merge small groups.");
  }
}

/// No sample can show that a mean is exactly its limit, so a tolerance takes the limit's place.
void Certifier::judge_equality(const Entry& entry, double delta, CertificateLine& line) {
  const Bound above = bound(entry, 1, delta), below = bound(entry, -1, delta);
  Bound farther = above.value - line.limit > line.limit - below.value ? above : below;
  farther.exact = above.exact && below.exact;
  line.bound = farther.value;
  line.kind = farther.exact ? BoundKind::finite_sample : BoundKind::approximate;
  const double tol = options_.equality_tol.value_or(0);
  if (options_.equality_tol && farther.exact && std::abs(farther.value - line.limit) <= tol) {
    line.verdict = Verdict::certified;
    return;
  }
  const int side = line.estimate > line.limit ? 1 : -1;
  const Bound behind = bound(entry, -side, delta / 2);
  const double slack = tol - std::abs(line.estimate - line.limit);
  if (behind.exact && side * (behind.value - line.limit) > tol) {
    line.verdict = Verdict::violated;
  } else if (options_.equality_tol) {
    advise(entry, farther, slack > 0 ? farther : behind, std::abs(slack), line);
  } else {
    line.advice = "No number of rows can certify an exact equality. Declare equality_tol.";
  }
}

CertificateLine Certifier::judge(const Entry& entry, double delta) {
  CertificateLine line = blank_line(estimate(entry));
  if (entry.kind == Entry::Kind::empty) {
    line.advice = "No rows here count for it. Add some.";
  } else if (entry.kind == Entry::Kind::function && std::isnan(line.estimate)) {
    line.advice =
        "The model's weights neither show it nor refute it. Train with it as a requirement.";
  } else if (entry.kind == Entry::Kind::function) {
    line.bound = line.estimate, line.kind = BoundKind::proved;
    line.verdict = estimate(entry).met ? Verdict::certified : Verdict::violated;
  } else if (entry.line.relation == Relation::equal) {
    judge_equality(entry, delta, line);
  } else {
    judge_limit(entry, delta, line);
  }
  return line;
}

bool Certifier::testable(const Entry& entry) const {
  return entry.kind != Entry::Kind::empty && entry.kind != Entry::Kind::function &&
         missing_groups(entry).empty() &&
         (entry.line.relation != Relation::equal || options_.equality_tol);
}

bool Certifier::all_hold(double delta) {
  return std::all_of(plan_.entries.begin(), plan_.entries.end(), [&](const Entry& entry) {
    if (!testable(entry)) return true;
    if (const std::optional<bool> exact = bounds_.test_groups(entry, delta)) return *exact;
    const auto within = [&](int side, double tol) {
      return side * (bound(entry, side, delta).value - entry.line.limit) <= tol;
    };
    if (entry.line.relation != Relation::equal) return within(facing_side(entry), 0);
    return within(1, *options_.equality_tol) && within(-1, *options_.equality_tol);
  });
}

Certificate Certifier::certificate(double share) {
  // An absent group keeps its line and its share of the risk, so that neither depends on luck.
  std::vector<Entry> entries;
  std::map<std::pair<std::size_t, std::string>, const Entry*> unplaced;
  std::map<std::size_t, const Entry*> of_constraint;
  for (const Entry& entry : plan_.entries) {
    of_constraint[entry.line.constraint] = &entry;
    if (entry.kind != Entry::Kind::empty || !any_trained(entry))
      unplaced[{entry.line.constraint, entry.line.name}] = &entry;
  }
  for (const TrainingLine& line : trained_lines_) {
    if (const auto node = unplaced.extract({line.constraint, line.name})) {
      entries.push_back(*node.mapped());
    } else if (const auto like = of_constraint.find(line.constraint); like != of_constraint.end()) {
      Entry& absent = entries.emplace_back();
      absent.kind = Entry::Kind::empty;
      absent.line = like->second->line;
      absent.line.name = line.name, absent.line.rows = 0;
    }
  }
  for (const Entry& entry : plan_.entries) {
    if (unplaced.count({entry.line.constraint, entry.line.name})) entries.push_back(entry);
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.line.constraint < b.line.constraint;
  });

  Certificate out{options_.confidence, rows_, {}, plan_.warnings, plan_.notes, units_};
  const auto sampled = std::count_if(entries.begin(), entries.end(), [](const Entry& entry) {
    return entry.kind != Entry::Kind::function;
  });
  const double delta = share * (1 - options_.confidence) / static_cast<double>(sampled);
  for (const Entry& entry : entries) out.lines.push_back(judge(entry, delta));
  if (options_.y_range) {
    out.notes.push_back(concat("This assumes that every target lies within (",
                               options_.y_range->first, ", ", options_.y_range->second, ")."));
  }
  if (!options_.x_bounds.empty()) out.notes.push_back("This assumes that no row passes x_bounds.");
  if (options_.max_weight)
    out.notes.push_back(concat("This assumes that no weight is above ", *options_.max_weight, "."));
  if (options_.equality_tol)
    out.notes.push_back(concat("An equality is held to within ", *options_.equality_tol, "."));
  const auto equality = [](const Entry& entry) { return entry.line.relation == Relation::equal; };
  if (!options_.equality_tol && std::any_of(entries.begin(), entries.end(), equality))
    out.notes.push_back("Without equality_tol, any difference at all violates an equality.");
  return out;
}

std::vector<TrainingLine> training_lines(const Plan& plan, const double* auxiliaries) {
  std::vector<TrainingLine> lines;
  for (const Entry& entry : plan.entries) {
    const std::set<std::string> groups(entry.compared.begin(), entry.compared.end());
    lines.push_back({entry.line.name, entry.line.constraint, {groups.begin(), groups.end()}, {}});
    for (int auxiliary : tail_auxiliaries(entry))
      lines.back().thresholds.push_back(auxiliaries[auxiliary]);
  }
  return lines;
}

}  // namespace dualfit::detail
