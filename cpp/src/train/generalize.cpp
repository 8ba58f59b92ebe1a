#include "train/generalize.hpp"

#include <cmath>

#include "train/optimism.hpp"

namespace dualfit::detail {
namespace {

/// A tighter limit overfits more, so the estimate is made again while limits move by this much.
constexpr double kFar = 0.015;
constexpr int kMostEstimates = 3;
/// After the last estimate, each solve aims this much further than the last, so that the chase
/// ends.
constexpr double kOvershoot = 0.1;
constexpr int kMostChases = 3;
/// A gap is not squeezed below this share of its limit, nor a ratio's distance from 1. The only
/// model that meets less is often a constant, so such a limit is left where it is.
constexpr double kLeastRoom = 0.25;

/// Whether the options let the head be solved for again.
bool may_refit(const Solver& solver) {
  if (const auto* stochastic = std::get_if<Stochastic>(&solver)) return stochastic->repair;
  return !std::holds_alternative<Exact>(solver) || !std::get<Exact>(solver).max_iter;
}

/// How far inside its limit an entry must be on the training rows, to be expected at it.
double margin(const Plan& plan, const Entry& entry, const Optimism& optimism,
              const Outcome& outcome, const Line& expected, double overshoot) {
  const double limit = entry.line.limit, sign = entry.sign();
  double found =
      sign * (limit - optimism.needed(plan, entry, plan.line(entry, outcome.values()), expected));
  found = std::max(found, 0.0) * (1 + overshoot);
  const double room = sign < 0 ? 1 - limit : limit;
  if (entry.kind != Entry::Kind::plain || !entry.value.maxima.empty())
    return found <= (1 - kLeastRoom) * std::abs(room) ? found : 0;
  return limit >= 0 && limit <= 1 && entry.value.form.means.size() == 1 ? std::min(found, room)
                                                                        : found;
}

bool compares(const Entry& entry) {
  return entry.kind == Entry::Kind::ratio || !entry.value.maxima.empty();
}

/// How much higher a form is expected to be on new rows.
using Rise = std::function<double(const Form&)>;

void raise_pieces(Expression& expression, const Rise& rise, double most) {
  expression.form.constant += std::clamp(rise(expression.form), 0.0, most);
  for (Expression::Maximum& maximum : expression.maxima) {
    for (Expression& piece : maximum.pieces) raise_pieces(piece, rise, most);
  }
}

/// A comparison of groups that holds both as they are and as they are expected to be. Tightening
/// its limit would make every group pay for the one that overfits most.
Entry with_expected_groups(Entry entry, const Rise& rise) {
  if (entry.kind == Entry::Kind::ratio) {
    for (const Form& part : entry.parts) entry.rises.push_back(rise(part));
  } else {
    raise_pieces(entry.value, rise, (1 - kLeastRoom) * std::abs(entry.line.limit));
  }
  return entry;
}

/// Moves the limits of `aimed` to where the estimates would just meet those of `plan`. With an
/// `overshoot` it only tightens. Returns how far the farthest moved, or 0 if no solve is called
/// for.
double aim(const Plan& plan, const Optimism& optimism, const Outcome& outcome, double overshoot,
           Plan& aimed) {
  const std::vector<std::optional<Line>> expected = optimism.expected(plan, outcome);
  const std::vector<double> sums = optimism.sums(plan, outcome);
  const Rise rise = [&](const Form& form) {
    return (1 + overshoot) * (plan.value(form, {sums.data(), outcome.values().auxiliaries}) -
                              plan.value(form, outcome.values()));
  };
  double farthest = 0;
  for (std::size_t e = 0; e < expected.size(); ++e) {
    const Entry& entry = plan.entries[e];
    if (!expected[e] || std::isnan(expected[e]->value) || entry.line.relation == Relation::equal)
      continue;
    if (compares(entry)) {
      if (expected[e]->met || margin(plan, entry, optimism, outcome, *expected[e], overshoot) == 0)
        continue;
      aimed.entries[e] = with_expected_groups(entry, rise);
      farthest = std::max(farthest, -expected[e]->slack);
      continue;
    }
    double& now = aimed.entries[e].line.limit;
    const double wanted = entry.line.limit - entry.sign() * margin(plan, entry, optimism, outcome,
                                                                   *expected[e], overshoot);
    const double tighter = entry.sign() * (now - wanted);
    if (overshoot > 0 && (expected[e]->met || tighter <= 0)) continue;
    if (tighter < -kFar || (tighter > 0 && !expected[e]->met))
      farthest = std::max(farthest, std::abs(tighter));
    now = wanted;
  }
  lower(aimed);
  return farthest;
}

}  // namespace

std::vector<std::optional<Line>> generalize(const Setup& setup, const Plan& plan,
                                            const Options& options, Decider& decider,
                                            Outcome& outcome) {
  Optimism optimism(setup, options);
  Plan aimed = plan;
  const auto estimate = [&] {
    optimism.estimate(outcome.free ? aimed : decider.solved_for(), outcome);
  };
  estimate();
  for (int estimates = 1, chases = 0; chases <= kMostChases && may_refit(options.solver);) {
    const double moved = aim(plan, optimism, outcome, kOvershoot * chases, aimed);
    if (moved == 0) break;
    const Outcome tighter = decider.answer(aimed);
    if (!tighter.met()) break;
    outcome = reassess(setup, plan, tighter.model, tighter, options.resources);
    outcome.free = tighter.free;
    if (chases == 0 && moved > kFar && estimates++ < kMostEstimates) {
      estimate();
    } else {
      ++chases;
    }
  }
  return optimism.expected(plan, outcome);
}

}  // namespace dualfit::detail
