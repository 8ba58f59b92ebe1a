#include "certify/line_bounds.hpp"

#include <algorithm>
#include <cmath>

#include "stats/betting.hpp"
#include "stats/binomial.hpp"
#include "stats/cvar.hpp"
#include "stats/difference.hpp"
#include "stats/normal.hpp"

namespace dualfit::detail {
namespace {

/// A loss with no ceiling is cut off at this many times the limit, to bound its mean from below.
constexpr double kCutOff = 10;
/// Where training has no quantile for a CVaR, this share of its limit stands in.
constexpr double kUntrainedThreshold = 0.6;
constexpr int kTailCells = 400;

void add(Bound& total, double weight, const Bound& more) {
  total.value += weight * more.value;
  total.exact &= more.exact;
  total.normal += std::abs(weight) * more.normal;
  total.variance += weight * weight * more.variance;
}

Bound with_spread(double value, double variance, double delta) {
  return {value, true, normal_upper_quantile(delta) * std::sqrt(variance), variance};
}

/// The normal approximation for the mean of map(value), which also gives every bound its figures
/// for planning.
template <class Map>
Bound approximate(const RowValues& rows, int side, double delta, const Map& map) {
  const std::vector<double> sums = rows.sum(3, [&](double value, double weight, auto, double* s) {
    s[0] += 1, s[1] += weight, s[2] += weight * map(value);
  });
  const double n = sums[0], per_weight = 1 / sums[1], mean = sums[2] / sums[1];
  if (n < 2) return {side * kInfinity, false};
  const double squares = rows.sum(1, [&](double value, double weight, auto, double* sum) {
    *sum += std::pow(weight * per_weight * (map(value) - mean), 2);
  })[0];
  Bound bound = with_spread(mean, squares * (1 + 1 / (n - 1)), delta);
  bound.value += side * bound.normal;
  bound.exact = false;
  return bound;
}

Bound of_counts(double events, double trials, int side, double delta) {
  const std::int64_t k = std::llround(events), n = std::llround(trials);
  const double rate = events / trials;
  return with_spread((side > 0 ? clopper_pearson_upper : clopper_pearson_lower)(k, n, delta),
                     rate * (1 - rate) / trials, delta);
}

double end_of(Interval range, int side) { return side > 0 ? range.upper : range.lower; }
bool finite(Interval range) { return std::isfinite(range.upper - range.lower); }

/// Whether two maxima are the largest of some forms and the largest of their negatives.
bool is_gap(const Expression::Maximum& negated, const Expression::Maximum& values) {
  const auto opposite = [](const Expression& a, const Expression& b) {
    Form sum = a.form;
    sum.add(b.form, 1);
    return a.maxima.empty() && b.maxima.empty() && sum.means.empty() && sum.constant == 0;
  };
  return negated.weight == values.weight &&
         std::equal(negated.pieces.begin(), negated.pieces.end(), values.pieces.begin(),
                    values.pieces.end(), opposite);
}

const Form& form_of(const Form& form) { return form; }
const Form& form_of(const Expression& expression) { return expression.form; }

}  // namespace

std::vector<int> tail_auxiliaries(const Entry& entry) {
  std::vector<int> auxiliaries;
  for (const Term& term : entry.value.form.auxiliaries) auxiliaries.push_back(term.index);
  return auxiliaries;
}

Bound LineBounds::bound(const Entry& entry, const std::vector<double>& thresholds, int side,
                        double delta) {
  scale_ = std::abs(entry.line.limit - entry.value.form.constant);
  known_.clear();
  const std::vector<int> auxiliaries = tail_auxiliaries(entry);
  for (std::size_t i = 0; i < auxiliaries.size(); ++i)
    thresholds_[auxiliaries[i]] =
        i < thresholds.size() ? thresholds[i] : kUntrainedThreshold * scale_;
  if (entry.kind == Entry::Kind::precision) return of_precision(entry, side, delta);
  if (entry.kind == Entry::Kind::balance) return of_balance(entry, side, delta);
  if (entry.kind == Entry::Kind::ratio) return of_ratio(entry, side, delta);
  // From above, only the truly largest piece of each maximum has to be covered.
  return of_expression(entry.value, side, delta / std::max(count_parts(entry.value, side > 0), 1));
}

/// Nothing unless each piece is one rate, as a plain count.
template <class Pieces>
std::optional<bool> LineBounds::pairs_hold(const Pieces& pieces, double factor, double limit,
                                           double delta) const {
  std::vector<Count> counts;
  for (const auto& piece : pieces) {
    const Form& form = form_of(piece);
    if (form.constant != 0 || form.means.size() != 1 || form.means[0].weight != 1) return {};
    const int mean = form.means[0].index;
    if (!plain_counts(plan_.means[mean]) || !(factor > 0)) return {};
    counts.emplace_back(std::llround(events(mean)), plan_.means[mean].rows, delta);
  }
  for (const Count& a : counts) {
    for (const Count& b : counts) {
      if (&a != &b && !difference_is_below(factor, a, b, limit)) return false;
    }
  }
  return true;
}

std::optional<bool> LineBounds::gaps_hold(const Expression& value, double limit,
                                          double delta) const {
  const std::vector<Expression::Maximum>& maxima = value.maxima;
  if (maxima.empty() || !value.form.means.empty()) return {};
  limit = (limit - value.form.constant) / maxima[0].weight;
  if (maxima.size() == 2 && is_gap(maxima[0], maxima[1]))
    return pairs_hold(maxima[1].pieces, 1, limit, delta);
  if (maxima.size() > 1) return {};
  bool all = true;
  for (const Expression& piece : maxima[0].pieces) {
    const std::optional<bool> own = gaps_hold(piece, limit, delta);
    if (!own) return {};
    all &= *own;
  }
  return all;
}

std::optional<bool> LineBounds::test_groups(const Entry& entry, double delta) const {
  if (entry.kind == Entry::Kind::ratio) return pairs_hold(entry.parts, entry.line.limit, 0, delta);
  if (entry.line.relation != Relation::at_most) return {};
  return gaps_hold(entry.value, entry.line.limit, delta);
}

std::vector<LineBounds::Part> LineBounds::parts_of(const Form& form) const {
  const auto is_tail = [this](const Term& term) {
    return plan_.losses[plan_.means[term.index].loss].auxiliary >= 0;
  };
  std::vector<Part> parts;
  for (const Term& term : form.means) {
    auto same = std::find_if(parts.begin(), parts.end(), [&](const Part& part) {
      return !is_tail(term) && !is_tail(part[0]) &&
             plan_.means[part[0].index].cells == plan_.means[term.index].cells;
    });
    (same == parts.end() ? parts.emplace_back() : *same).push_back(term);
  }
  return parts;
}

int LineBounds::count_parts(const Expression& expression, bool one_piece) const {
  int count = count_of(parts_of(expression.form));
  for (const Expression::Maximum& maximum : expression.maxima) {
    int within = 0;
    for (const Expression& piece : maximum.pieces) {
      const int own = count_parts(piece, one_piece);
      within = one_piece ? std::max(within, own) : within + own;
    }
    count += within;
  }
  return count;
}

/// `combine` takes each group's interval, and the bounds at the two extremes.
template <class Pieces, class Combine>
Bound LineBounds::of_groups(const Pieces& pieces, double delta, const Combine& combine) {
  std::vector<Interval> intervals;
  Bound top{-kInfinity}, bottom{kInfinity};
  bool exact = true;
  for (const auto& piece : pieces) {
    const Bound low = of_form(form_of(piece), -1, delta), high = of_form(form_of(piece), 1, delta);
    intervals.push_back({low.value, high.value});
    exact &= low.exact && high.exact;
    if (high.value > top.value) top = high;
    if (low.value < bottom.value) bottom = low;
  }
  Bound bound = combine(intervals, top, bottom);
  bound.exact = exact;
  return bound;
}

Bound LineBounds::of_expression(const Expression& expression, int side, double delta) {
  Bound total = of_form(expression.form, side, delta);
  const std::vector<Expression::Maximum>& maxima = expression.maxima;
  for (std::size_t m = 0; m < maxima.size(); ++m) {
    Bound largest{-kInfinity};
    if (m + 1 < maxima.size() && is_gap(maxima[m], maxima[m + 1])) {
      // Taken as a pair, no group is compared with itself.
      largest = of_groups(maxima[++m].pieces, delta, [side](auto& groups, Bound top, Bound bottom) {
        add(top, -1, bottom);
        top.value = side > 0 ? gap_upper(groups) : gap_lower(groups);
        return top;
      });
    } else {
      bool exact = true;
      for (const Expression& piece : maxima[m].pieces) {
        const Bound own = of_expression(piece, side, delta);
        exact &= own.exact;
        if (own.value > largest.value) largest = own;
      }
      largest.exact = exact;
    }
    add(total, maxima[m].weight, largest);
  }
  return total;
}

Bound LineBounds::of_form(const Form& form, int side, double delta) {
  Bound total{form.constant};
  for (Part part : parts_of(form)) {
    // With its first weight taken out, a part that recurs is bounded once.
    const double weight = part[0].weight;
    const int own_side = weight > 0 ? side : -side;
    std::vector<std::pair<int, double>> key;
    for (Term& term : part) key.emplace_back(term.index, term.weight /= weight);
    const auto [place, fresh] = known_.try_emplace({std::move(key), own_side});
    if (fresh) place->second = of_part(part, own_side, delta);
    add(total, weight, place->second);
  }
  return total;
}

Bound LineBounds::of_balance(const Entry& entry, int side, double delta) {
  scale_ = 0;  // the limit says nothing of how large a prediction is
  const Bound above = of_form(entry.parts[0], side, delta / 2);
  const Bound below = of_form(entry.parts[1], -side, delta / 2);
  if (!(below.value > 0 && above.value >= 0 && std::isfinite(below.value)))
    return {side * kInfinity, above.exact && below.exact};
  Bound quotient;
  add(quotient, 1 / below.value, above);
  add(quotient, above.value / below.value / below.value, below);
  quotient.value = above.value / below.value;
  return quotient;
}

Bound LineBounds::of_ratio(const Entry& entry, int side, double delta) {
  std::size_t most = 1;
  for (const Form& form : entry.parts) most = std::max(most, parts_of(form).size());
  const auto sides = static_cast<double>(2 * most * (side < 0 ? 1 : entry.parts.size()));
  return of_groups(entry.parts, delta / sides, [side](auto& groups, Bound top, Bound bottom) {
    if (groups.size() == 1) return Bound{1};
    // A mean that may be negative leaves the quotient without a floor.
    if (!(bottom.value >= 0 && top.value > 0)) return Bound{side > 0 ? 1 : -kInfinity};
    Bound ratio;
    add(ratio, 1 / top.value, bottom);
    add(ratio, bottom.value / top.value / top.value, top);
    ratio.value = side < 0 ? min_ratio_lower(groups) : min_ratio_upper(groups);
    return ratio;
  });
}

bool LineBounds::plain_counts(const Mean& mean) const {
  const Loss& loss = plan_.losses[mean.loss];
  return loss.is(LossType::rate) && losses_.all_or_nothing(loss) && losses_.common_weight() &&
         !options_.max_weight;
}

/// The model is frozen, so the rows that it chooses are a group like any other.
Bound LineBounds::of_precision(const Entry& entry, int side, double delta) const {
  if (delta == 0) return {end_of({0, 1}, side)};
  const Part& below = entry.parts[1].means;
  if (!plain_counts(plan_.means[below[0].index]) ||
      (below[0].weight != 1 && below[0].weight != 0.5))
    return of_rows(losses_.quotient_rows(entry), {0, 1}, side, delta);
  const double hits = events(entry.parts[0].means[0].index), chosen = events(below[0].index);
  if (below.size() == 1) return of_counts(hits, chosen, side, delta);
  // F1 rises with the share of hits among the rows that are chosen or positive.
  const double either = chosen + events(below[1].index) - hits;
  Bound score;
  const Bound share = of_counts(hits, either, side, delta);
  add(score, 2 / std::pow(1 + hits / either, 2), share);
  score.value = 2 * share.value / (1 + share.value);
  return score;
}

double LineBounds::events(int mean) const {
  return losses_.values().sums[mean] / plan_.means[mean].weight *
         static_cast<double>(plan_.means[mean].rows);
}

/// The part's first weight is 1.
Bound LineBounds::of_part(const Part& part, int side, double delta) const {
  const Mean& mean = plan_.means[part[0].index];
  const Loss& loss = plan_.losses[mean.loss];
  if (loss.auxiliary >= 0) {
    // The form holds a CVaR as auxiliary + mean / share, and its auxiliary is left out above.
    Bound tail;
    add(tail, plan_.auxiliaries[loss.auxiliary].share, of_tail(part[0], side, delta));
    return tail;
  }
  Interval range{0, 0};
  for (const Term& term : part) {
    const Interval own = ranges_[plan_.means[term.index].loss];
    range.lower += term.weight * end_of(own, term.weight > 0 ? -1 : 1);
    range.upper += term.weight * end_of(own, term.weight > 0 ? 1 : -1);
  }
  if (delta == 0) return {end_of(range, side)};
  if (part.size() > 1 || !plain_counts(mean))
    return of_rows(losses_.rows(part), range, side, delta);
  return of_counts(events(part[0].index), static_cast<double>(mean.rows), side, delta);
}

/// Cutting values off on the far side moves their mean the safe way, so one end is enough.
Interval LineBounds::usable(Interval range, int side) const {
  if (finite(range) || scale_ == 0 || !std::isfinite(end_of(range, side))) return range;
  return side > 0 ? Interval{range.upper - kCutOff * scale_, range.upper}
                  : Interval{range.lower, range.lower + kCutOff * scale_};
}

Bound LineBounds::of_rows(const RowValues& rows, Interval range, int side, double delta) const {
  const RowValues units = rows.by_unit();
  Bound bound = approximate(units, side, delta, [](double value) { return value; });
  bound.value = std::clamp(bound.value, range.lower, range.upper);
  range = usable(range, side);
  if (!finite(range) || unbounded_weights()) return bound;
  bound.exact = true;
  // A unit of which only some rows are chosen weighs less, even among rows of equal weight.
  const auto max_weight =
      rows.chosen && !options_.max_weight ? losses_.common_weight() : options_.max_weight;
  bound.value = betting_bound(deal(units, range, max_weight, options_.seed), side, delta);
  return bound;
}

Bound LineBounds::of_tail(const Term& tail, int side, double delta) const {
  const int loss = plan_.means[tail.index].loss, auxiliary = plan_.losses[loss].auxiliary;
  Interval range = ranges_[loss];
  if (delta == 0) return {end_of(range, side)};
  const double share = plan_.auxiliaries[auxiliary].share;
  const double threshold = std::clamp(thresholds_.at(auxiliary), range.lower, range.upper);
  const RowValues rows = losses_.rows({tail});
  const RowValues units = rows.by_unit(threshold);
  const auto stretched = [&](double value) {
    return threshold + std::max(value - threshold, 0.0) / share;
  };
  Bound bound = approximate(units, side, delta, stretched);
  // The lower bound's grid spans the range, so a wide one is cut off even if it is finite.
  if (side < 0 && scale_ > 0) range.upper = std::min(range.upper, range.lower + kCutOff * scale_);
  if (!finite(range) || unbounded_weights()) return bound;
  bound.exact = true;
  if (side > 0) {
    // Clipping at the threshold leaves the threshold plus the excess over it.
    const Batches raised =
        deal(units, {threshold, range.upper}, options_.max_weight, options_.seed);
    bound.value = std::min(range.upper, stretched(betting_bound(raised, side, delta)));
  } else {
    // Averaging within units can only thin the tail, so a floor under theirs is one under the
    // rows'.
    const Batches cells =
        deal(rows.by_unit(), range, options_.max_weight, options_.seed, kTailCells);
    bound.value = cvar_lower(cells, share, kTailCells, delta);
  }
  return bound;
}

}  // namespace dualfit::detail
