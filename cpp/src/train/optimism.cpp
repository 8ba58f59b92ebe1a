#include "train/optimism.hpp"

#include <cmath>

#include "base/ranges.hpp"
#include "dualfit/error.hpp"
#include "model/record.hpp"
#include "train/decider.hpp"
#include "train/scores/leave_one_out.hpp"

namespace dualfit::detail {
namespace {

constexpr int kFolds = 3;
/// Decisions are softened a little, or the estimate would be a count of a few rows.
constexpr double kSoftening = 0.05, kHard = 1e-9;
/// A fold's model has two thirds of the rows. Learnt features overfit only a little less on all.
constexpr double kShareOfFolds = 0.9;
/// Where rates move further than this, one Newton step finds only about half of the move.
constexpr double kMostForOneStep = 0.03;

/// Half a row is added to each side, so that a rate of 0 or 1 has log-odds too.
double spare(const Mean& mean) { return 0.5 / static_cast<double>(mean.rows); }

double log_odds(const Mean& mean, double rate) {
  rate = std::clamp(rate, 0.0, 1.0);
  return std::log((rate + spare(mean)) / (1 - rate + spare(mean)));
}

double moved(const Mean& mean, double rate, double shift) {
  const double share = 1 / (1 + std::exp(-log_odds(mean, rate) - shift));
  return shift == 0 ? rate : std::clamp(share * (1 + 2 * spare(mean)) - spare(mean), 0.0, 1.0);
}

/// Sums of the rates by scores that were fitted to each row, and by scores that were not.
struct Comparison {
  std::vector<double> seen, unseen;
  double share = 1;  ///< of the difference that a fit on all the rows has
};

bool features_saw_labels(const Setup& setup) {
  const std::vector<ColumnTransform>& columns = setup.encoding->columns;
  return !setup.fixed() || std::any_of(columns.begin(), columns.end(), [](const auto& column) {
    return column.curves && !column.curves->values.empty();
  });
}

/// A unit stays whole.
std::vector<int> deal_folds(const Setup& setup) {
  const Sample& sample = setup.sample;
  const Shuffle shuffle(sample.all().size(), stream(setup.specification.seed, Stream::folds));
  std::vector<int> folds(sample.size());
  const std::optional<Buffer<Key>> units = unit_keys(sample);
  for (std::size_t i = 0; i < folds.size(); ++i) {
    const std::uint64_t lot =
        units ? mix(shuffle.seed(), (*units)[i]) : shuffle(sample.all().place_of(i));
    folds[i] = static_cast<int>(lot % kFolds);
  }
  return folds;
}

Comparison one_at_a_time(const Setup& setup, Plan plan, const Outcome& fitted,
                         const Resources& resources) {
  Comparison found{fitted.sums, {}};
  plan.set_offsets(fitted.model.offsets);
  Team::open(resources, setup.work(), [&](Team& team) {
    ScoreTable scores(team, setup, fitted.model);
    leave_one_out(team, setup, plan, fitted, fitted.width > 0 ? fitted.width : Smoothing{}.width,
                  scores);
    found.unseen = scores.rates(team, kSoftening);
  });
  return found;
}

/// How far the rates move when rows are unseen, with each counted by its rows.
double mean_move(const Plan& plan, const Comparison& found) {
  double moves = 0, rows = 0;
  for (int m = 0; m < count_of(plan.means); ++m) {
    const Mean& mean = plan.means[m];
    if (!is_plain_rate(plan, m) || mean.rows == 0) continue;
    const auto own = static_cast<double>(mean.rows);
    moves += own * std::abs(found.unseen[m] - found.seen[m]) / mean.weight, rows += own;
  }
  return moves / std::max(rows, 1.0);
}

}  // namespace

/// The same problem on each fold's complement, which follows the whole as its limits move.
class Optimism::Folds {
 public:
  Folds(const Setup& setup, const Options& options)
      : setup_(setup), resources_(options.resources), of_(deal_folds(setup)) {
    const Sample& sample = setup.sample;
    Specification asked = setup.asked;
    asked.model = setup.specification.model;  // as settled, so that a saved model refits alike
    asked.unseen = "average";
    for (int fold = 0; fold < kFolds; ++fold) {
      Part& part = parts_[fold];
      Dataset data = sample.data();
      part.weights.assign(data.table.rows - data.unlabeled, 0.0);
      for (std::size_t i = 0; i < sample.labeled(); ++i)
        part.weights[sample.row(i)] = of_[i] == fold ? 0 : sample.weight(i);
      data.weights = part.weights.data();
      part.setup.emplace(asked, data, resources_);
      part.decider.emplace(*part.setup, part.setup->planned->plan,
                           Options{options.solver, nullptr, resources_});
    }
  }

  Comparison compare(const Plan& plan) {
    ScoreTable unseen(setup_), scores(setup_);
    Comparison found{
        std::vector<double>(setup_.planned->plan.means.size(), 0.0), {}, kShareOfFolds};
    for (int fold = 0; fold < kFolds; ++fold) {
      const Model model = fit_without(fold, plan);
      const Predictor& predictor = ModelAccess::predictor(model);
      const Design design(*predictor.encoding, setup_.sample);
      Team::open(resources_, predictor.work(design), [&](Team& team) {
        PerWorker<FeatureWorkspace> workspaces(team);
        scores.each(team, [&](RowList rows, int worker) {
          predictor.score(design, rows, nullptr, workspaces[worker], scores.of(rows));
          for (int i = 0; i < rows.count * setup_.outputs(); ++i) {
            if (of_[rows[i % rows.count]] == fold) unseen.of(rows)[i] = scores.of(rows)[i];
          }
        });
        const std::vector<double> all = scores.rates(team, kHard);
        for (std::size_t m = 0; m < all.size(); ++m) found.seen[m] += all[m];
        if (fold == kFolds - 1) found.unseen = unseen.rates(team, kHard);
      });
    }
    // Each row was scored by every fold's model, and all of them but one had seen it.
    for (std::size_t m = 0; m < found.seen.size(); ++m)
      found.seen[m] = (found.seen[m] - found.unseen[m]) / (kFolds - 1);
    return found;
  }

 private:
  struct Part {
    std::vector<double> weights;
    std::optional<Setup> setup;
    std::optional<Decider> decider;
  };

  Model fit_without(int fold, const Plan& whole) {
    Part& part = parts_[fold];
    std::map<std::pair<std::size_t, std::string>, const Entry*> entries;
    for (const Entry& entry : whole.entries)
      entries[{entry.line.constraint, entry.line.name}] = &entry;
    Plan plan = part.setup->planned->plan;
    for (Entry& entry : plan.entries) {
      const auto same = entries.find({entry.line.constraint, entry.line.name});
      if (same == entries.end()) continue;
      entry.line.limit = same->second->line.limit;
      // Unless the fold lacks a group, its means are numbered alike.
      if (plan.means.size() == setup_.planned->plan.means.size())
        entry.value = same->second->value, entry.rises = same->second->rises;
    }
    lower(plan);
    return part.setup->model(part.decider->answer(std::move(plan)).model);
  }

  const Setup& setup_;
  const Resources& resources_;
  std::vector<int> of_;  // by position
  Part parts_[kFolds];
};

Optimism::Optimism(const Setup& setup, const Options& options)
    : setup_(setup), options_(options), shifts_(setup.planned->plan.means.size(), 0.0) {
  if (features_saw_labels(setup)) start_folds();
}

void Optimism::start_folds() {
  try {
    folds_ = std::make_unique<Folds>(setup_, options_);

  } catch (const Error&) {
    // A fold lacks a class, or a level that a limit names. The head's own overfitting still shows.
  }
}

Optimism::~Optimism() = default;

void Optimism::estimate(const Plan& plan, const Outcome& fitted) {
  Comparison found;
  if (!folds_) {
    found = one_at_a_time(setup_, plan, fitted, options_.resources);
    if (mean_move(setup_.planned->plan, found) > kMostForOneStep) start_folds();
  }
  if (folds_) found = folds_->compare(plan);

  for (int m = 0; m < count_of(shifts_); ++m) {
    const Mean& mean = plan.means[m];
    if (!is_plain_rate(plan, m) || mean.rows == 0) continue;
    shifts_[m] = found.share * (log_odds(mean, found.unseen[m] / mean.weight) -
                                log_odds(mean, found.seen[m] / mean.weight));
  }
}

std::vector<double> Optimism::sums(const Plan& plan, const Outcome& outcome) const {
  std::vector<double> sums = outcome.sums;
  for (std::size_t m = 0; m < sums.size(); ++m) {
    const Mean& mean = plan.means[m];
    if (shifts_[m] != 0) sums[m] = mean.weight * moved(mean, sums[m] / mean.weight, shifts_[m]);
  }
  return sums;
}

std::vector<std::optional<Line>> Optimism::expected(const Plan& plan,
                                                    const Outcome& outcome) const {
  const std::vector<double> sums = this->sums(plan, outcome);
  std::vector<std::optional<Line>> lines;
  for (const Entry& entry : plan.entries) {
    lines.emplace_back();
    if (has_mean(plan, entry, true))
      lines.back() = plan.line(entry, {sums.data(), outcome.values().auxiliaries});
  }
  return lines;
}

double Optimism::needed(const Plan& plan, const Entry& entry, const Line& line,
                        const Line& expected) const {
  const Form& form = entry.value.form;
  if (entry.kind != Entry::Kind::plain || !entry.value.maxima.empty() || form.means.size() != 1)
    return line.limit + line.value - expected.value;
  const auto [index, weight] = form.means[0];
  return form.constant +
         weight * moved(plan.means[index], (line.limit - form.constant) / weight, -shifts_[index]);
}

}  // namespace dualfit::detail
