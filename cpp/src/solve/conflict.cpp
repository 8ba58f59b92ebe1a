#include "solve/conflict.hpp"

#include <algorithm>

namespace dualfit::detail {
namespace {

constexpr int kMostSteps = 300;
/// How near the least violation its proved bound must come, in natural units.
constexpr double kNearEnough = 1e-8;

/// The conflict that a bound on the weighted violation proves, if it exceeds what counts as met.
std::optional<Conflict> as_conflict(const Plan& plan, double bound, const Vector& multipliers) {
  Conflict conflict{{}, to_list(multipliers), bound};
  double allowed = 0;
  for (std::size_t i = 0; i < plan.inequalities.size(); ++i) {
    const Inequality& row = plan.inequalities[i];
    if (conflict.multipliers[i] == 0) continue;
    allowed += std::abs(conflict.multipliers[i]) * row.relaxation.constant *
               plan.entries[row.entry].tolerance() / row.unit;
    const auto entry = static_cast<std::size_t>(row.entry);
    if (conflict.entries.empty() || conflict.entries.back() != entry)
      conflict.entries.push_back(entry);
  }
  return bound > allowed ? std::optional(conflict) : std::nullopt;
}

/// Minimises the total violation of some entries. Unless `thorough`, the first proof ends it.
Feasibility test(const Context& context, Iterate start, std::vector<bool> entries, bool thorough) {
  for (double& multiplier : start.multipliers) multiplier = std::clamp(multiplier, -1.0, 1.0);
  Newton newton(context, {nullptr, std::move(entries)}, start, {kFirstKink, kFirstKink});
  newton.ceiling = 1;
  Feasibility found{start, {}, {}};
  for (int step = 0, stalls = 0; step < kMostSteps && stalls < 3; ++step) {
    const Direction& direction = newton.look();
    if (const Merit now = newton.merit(); now.better_than(found.merit)) {
      found.nearest = newton.iterate(), found.merit = now;
    }
    if (found.merit.met) return {found.nearest, found.merit, {}};
    const bool kinked = context.plan.kinked(), ready = !kinked || settled(newton, direction);
    if (const auto proof = ready ? newton.prove() : std::nullopt) {
      if (auto conflict = as_conflict(context.plan, proof->first, proof->second))
        found.conflict = std::move(conflict);
      const bool tight =
          found.merit.violation - proof->first <= kNearEnough || direction.gain < 1e-14;
      if (found.conflict && (!thorough || tight)) break;
    }
    // A proof needs a gradient that vanishes everywhere, which can take longer than settling.
    if (kinked && ready &&
        (found.conflict || direction.gain < 1e-14 || direction.blur >= 0.1 * direction.broken)) {
      if (!sharpen(newton)) ++stalls;
      newton.look();
    }
    stalls += !newton.advance();
  }
  return found;
}

}  // namespace

bool settled(const Newton& newton, const Direction& direction) {
  // A feature that one row alone has must be near its place too, or a sharper kink traps it.
  const auto rows = static_cast<double>(newton.problem().context.rows.count());
  const double near = newton.smoothing().kink * std::min(1e-2, 3 / rows);
  return direction.gain <= std::max(near, 1e-16) * std::max(1.0, direction.multipliers.lpNorm<1>());
}

bool sharpen(Newton& newton) {
  Smoothing smoothing = newton.smoothing();
  if (smoothing.kink <= kLastKink * 1.01) return false;
  smoothing.kink /= 10;
  newton.smooth(smoothing);
  return true;
}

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
