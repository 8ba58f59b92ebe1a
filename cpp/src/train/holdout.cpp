#include "train/holdout.hpp"

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "certify/certifier.hpp"
#include "certify/declared.hpp"
#include "model/record.hpp"
#include "stats/normal.hpp"
#include "train/certify.hpp"
#include "train/clipping.hpp"

namespace dualfit::detail {
namespace {

/// Margins aim to fail a certificate no more often than this.
constexpr double kChanceOfFailing = 0.1;
/// The most that a margin takes of the room between a limit and the best value that there can be.
constexpr double kMostRoom = 0.9;
/// A model that has this share of every margin that it needs is not solved again.
constexpr double kEnough = 0.9;
/// Optimism falls as 1 / rows for a small model, and about as its root for a flexible one.
constexpr double kOptimismOfTwiceTheRows = 0.7;
constexpr int kMostSolves = 3;

struct Need {
  double margin = 0, slack = 0;
};

bool needs_labels(const Plan& plan, const Entry& entry) {
  bool needs = false;
  each_mean(entry, [&](const Term& term) {
    needs |= plan.losses[plan.means[term.index].loss].is(LossType::labeled);
  });
  return needs;
}

/// To four digits.
double rounded(double number) {
  const double scale = std::pow(10, 3 - std::floor(std::log10(std::abs(number))));
  return std::isfinite(scale) ? std::round(number * scale) / scale : number;
}

/// How much worse each line is on new rows than on those that a model was fitted to, by two-fold
/// cross-validation within the training rows. The folds' own luck cancels between them.
std::vector<double> optimism_of(const Setup& setup, const Split& split, Options options) {
  const std::vector<Entry>& entries = setup.planned->plan.entries;
  std::map<std::pair<std::size_t, std::string>, double> worsening;
  options.callback = nullptr;
  try {
    Specification specification = setup.specification;
    ++specification.seed;
    const Split halves(split.training(), specification, {0.5}, options.resources.threads);
    for (const auto& [own, other] : {std::pair(halves.training(), halves.held_out()),
                                     std::pair(halves.held_out(), halves.training())}) {
      const Setup half(specification, own, options.resources);
      const Outcome outcome = fit(half, half.planned->plan, options, nullptr);
      std::map<std::pair<std::size_t, std::string>, double> slacks;
      for (const Line& line : outcome.result.lines)
        slacks[{line.constraint, line.name}] = line.slack;
      for (const Line& line : half.model(outcome.model).evaluate(other, options.resources).lines) {
        const auto trained = slacks.find({line.constraint, line.name});
        if (trained != slacks.end())
          worsening[trained->first] += (trained->second - line.slack) / 2;
      }
    }
  } catch (const Error&) {
    worsening.clear();  // half of the rows are too few to pose the problem
  }
  std::vector<double> optimism;
  for (const Entry& entry : entries) {
    const double found = worsening[{entry.line.constraint, entry.line.name}];
    optimism.push_back(found > 0 ? kOptimismOfTwiceTheRows * found : 0);
  }
  return optimism;
}

/// The width of each line's certificate, the noise of both samples and the model's optimism.
std::vector<Need> margins_for(const Setup& setup, const Split& split, const Outcome& outcome,
                              const std::vector<double>& optimism, const Resources& resources) {
  const Planned& planned = *setup.planned;
  const std::vector<Entry>& entries = planned.plan.entries;
  const Model model = model_of(setup, outcome, nullptr);
  const double delta = (1 - split.options().confidence) / static_cast<double>(entries.size());
  std::vector<Need> needs(entries.size());
  std::vector<double> noise(entries.size(), 0.0), room = noise;
  const auto labeled = static_cast<double>(setup.sample.all().labeled());
  const auto held = static_cast<double>(split.count());
  const CertifyOptions options = settle(split.options(), setup.specification.declared,
                                        setup.specification.task, *setup.encoding);
  Team::open(resources, setup.work(), [&](Team& team) {
    const Predictor& predictor = ModelAccess::predictor(model);
    const ScoreSource scores = scores_of(predictor, *setup.design, planned.views, options);
    Certifier certifier(team, scores, planned.plan, planned.partition, predictor.training.lines,
                        options);
    for (std::size_t e = 0; e < entries.size(); ++e) {
      const Entry& entry = entries[e];
      if (entry.line.relation == Relation::equal) continue;
      const int side = facing_side(entry);
      const Line line = certifier.estimate(entry);
      const Bound bound = certifier.bound(entry, side, delta);
      const double factor = held / (needs_labels(planned.plan, entry)
                                        ? labeled
                                        : static_cast<double>(setup.sample.all().size()));
      if (!std::isfinite(bound.value - line.value)) continue;
      needs[e] = {scaled_width(bound, line.value, factor) + optimism[e], line.slack};
      noise[e] = std::sqrt(bound.variance * (1 + 1 / factor));
      room[e] = std::max(side * (line.limit - certifier.bound(entry, -side, 0).value), 0.0);
    }
  });
  const auto quantile = [](std::size_t lines) {
    return normal_upper_quantile(kChanceOfFailing / static_cast<double>(lines));
  };
  std::size_t active = 0;
  for (std::size_t e = 0; e < needs.size(); ++e)
    active += needs[e].slack < needs[e].margin + quantile(needs.size()) * noise[e];
  for (std::size_t e = 0; e < needs.size(); ++e) {
    needs[e].margin =
        std::min(needs[e].margin + quantile(std::max<std::size_t>(active, 1)) * noise[e],
                 kMostRoom * room[e]);
  }
  return needs;
}

Plan tightened(Plan plan, const std::vector<double>& margins) {
  for (std::size_t e = 0; e < margins.size(); ++e)
    plan.entries[e].line.limit -= plan.entries[e].sign() * margins[e];
  lower(plan);
  return plan;
}

/// Restates a result that met tighter limits against the user's own.
void restate(Result& result, const Plan& plan, const std::vector<double>& margins) {
  std::vector<std::string> tighter;
  for (std::size_t e = 0; e < margins.size(); ++e) {
    if (margins[e] == 0) continue;
    Line& line = result.lines[e];
    if (line.slack < margins[e]) tighter.push_back(concat(line.name, " to ", rounded(line.limit)));
    line.limit = plan.entries[e].line.limit;
    line.slack = plan.entries[e].sign() * (line.limit - line.value);
    for (std::vector<double>& slacks : result.history.slacks) slacks[e] += margins[e];
  }
  result.status = Status::feasible;
  if (tighter.empty()) return;
  if (tighter.size() > 5) tighter.resize(5), tighter.emplace_back("and so on");
  result.notes.push_back(
      concat("So that a certificate can pass, training held ", join(tighter, "; "), "."));
}

bool met(const Outcome& outcome) {
  return outcome.result.status == Status::optimal || outcome.result.status == Status::feasible;
}

}  // namespace

Outcome fit_with_margins(const Setup& setup, const Split& split, const Options& options,
                         Outcome plain) {
  if (!met(plain) || plain.result.stop_reason == kStoppedByUser) return plain;
  const Plan& plan = setup.planned->plan;
  const std::optional<double> dual_bound = plain.result.dual_bound;
  const std::vector<double> optimism = optimism_of(setup, split, options);
  Outcome best = std::move(plain);
  std::vector<double> kept(plan.entries.size(), 0.0), tried = kept;
  bool reachable = true, moved = false;
  for (int solve = 0; solve < kMostSolves; ++solve) {
    // Spreads and ranges move with the model, and so may the pair of groups that is widest.
    bool enough = reachable;
    if (reachable) {
      const std::vector<Need> needs = margins_for(setup, split, best, optimism, options.resources);
      for (std::size_t e = 0; e < needs.size(); ++e) {
        tried[e] = std::max(kept[e], needs[e].margin);
        enough &= needs[e].margin == 0 || needs[e].slack >= kEnough * needs[e].margin;
      }
    } else {
      for (std::size_t e = 0; e < tried.size(); ++e) tried[e] = (tried[e] + kept[e]) / 2;
    }
    if (enough) break;
    Outcome next = fit_as_deployed(setup, tightened(plan, tried), options,
                                   best.diverged ? nullptr : &best.iterate);
    const bool stopped = next.result.stop_reason == kStoppedByUser, retry = !reachable;
    reachable = met(next);
    if (reachable) best = std::move(next), kept = tried, moved = true;
    if (stopped || (reachable && retry)) break;
  }
  if (moved) {
    restate(best.result, plan, kept);
    best.result.dual_bound = dual_bound;
  } else if (!reachable) {
    best.result.notes.push_back("No model was found that meets the limits with a margin.");
  }
  return best;
}

}  // namespace dualfit::detail
