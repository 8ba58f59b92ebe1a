#include "solve/conflict.hpp"

#include "solve/newton.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::conflict;

/// The weighted violation that still counts as met.
double tolerated(const Plan& plan, const Vector& multipliers) {
  double total = 0;
  for (int i = 0; i < multipliers.size(); ++i) {
    const Inequality& one = plan.inequalities[i];
    if (multipliers[i] == 0) continue;
    total += std::abs(multipliers[i]) * one.relaxation.constant *
             plan.entries[one.entry].tolerance() / one.unit;
  }
  return total;
}

/// The conflict that a bound on the weighted violation proves, if any.
std::optional<Conflict> as_conflict(const Plan& plan, const Proof& proof, const Force& force) {
  if (!(proof.bound > tolerated(plan, proof.multipliers))) return {};
  Conflict conflict{{}, to_list(proof.multipliers), proof.bound};
  for (std::size_t i = 0; i < plan.inequalities.size(); ++i) {
    const auto entry = static_cast<std::size_t>(plan.inequalities[i].entry);
    if (conflict.multipliers[i] != 0 &&
        (conflict.entries.empty() || conflict.entries.back() != entry))
      conflict.entries.push_back(entry);
  }
  conflict.shape_prices = force.prices;
  for (std::size_t e = 0; e < plan.entries.size(); ++e) {
    if (force.prices.count(plan.entries[e].line.constraint)) conflict.entries.push_back(e);
  }
  std::sort(conflict.entries.begin(), conflict.entries.end());
  return conflict;
}

/// Minimises the total violation of some entries. Unless `thorough`, the first proof ends it.
Feasibility test(const Context& context, Iterate start, std::vector<bool> entries, bool thorough) {
  for (double& multiplier : start.multipliers) multiplier = std::clamp(multiplier, -1.0, 1.0);
  NewtonOptions options;
  options.ceiling = 1;  // the price of each violation
  Newton newton(context, {nullptr, std::move(entries)}, start, options);
  const Direction& direction = newton.direction();
  const bool kinked = context.plan.kinked();
  Feasibility found{start, {}, {}};
  for (int step = 0, stalls = 0; step < kMostSteps && stalls < kMostStalls; ++step) {
    newton.aim();
    if (const Merit now = newton.merit(); now.better_than(found.merit))
      found.nearest = newton.iterate(), found.merit = now;
    if (found.merit.met) return {found.nearest, found.merit, {}};
    const bool ready = !kinked || newton.settled();
    const double enough = std::max(2 * tolerated(context.plan, direction.multipliers),
                                   thorough ? newton.lagrangian() - kNearEnough / 2 : 0);
    if (const auto proof = ready ? newton.prove(enough) : std::nullopt) {
      if (auto proved = as_conflict(context.plan, *proof, newton.proved_with()))
        found.conflict = std::move(proved);
      const bool tight =
          found.merit.violation - proof->bound <= kNearEnough || direction.gain < kNoGain;
      if (found.conflict && (!thorough || tight)) break;
    }
    // A proof needs a gradient that vanishes everywhere, which can take longer than settling.
    const bool spent = found.conflict || direction.gain < kNoGain || direction.blurred();
    if (kinked && ready && spent && !newton.sharpen()) ++stalls, newton.aim();
    if (!newton.step()) ++stalls;
  }
  return found;
}

}  // namespace

Feasibility find_conflict(const Context& context, const Iterate& start) {
  const std::size_t count = context.plan.entries.size();
  Feasibility found = test(context, start, std::vector<bool>(count, true), true);
  if (!found.conflict) return found;
  // Drop each member in turn: if the rest still conflict, carry on with what their proof needs.
  bool irreducible = true;
  const std::vector<std::size_t> suspects = found.conflict->entries;
  for (std::size_t suspect : suspects) {
    std::vector<bool> others(count, false);
    for (std::size_t entry : found.conflict->entries) others[entry] = true;
    if (!others[suspect] || found.conflict->entries.size() == 1) continue;
    others[suspect] = false;
    const Feasibility without = test(context, start, std::move(others), false);
    if (without.conflict) found.conflict = without.conflict;
    irreducible &= without.conflict || without.merit.met;
  }
  found.conflict->irreducible = irreducible;
  return found;
}

}  // namespace dualfit::detail
