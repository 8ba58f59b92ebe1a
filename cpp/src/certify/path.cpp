#include "certify/path.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "stats/normal.hpp"

namespace dualfit::detail {
namespace {

/// Steps from place 0 to place 1. Each is about a sixth of a standard error.
constexpr int kSteps = 32;
/// Where a walk starts if the one from place 1 cannot, the safest last.
constexpr int kOtherStarts[] = {kSteps / 2, 3 * kSteps / 2, 2 * kSteps, 4 * kSteps};
constexpr int kPlaces = 4 * kSteps + 1;

// Shares of the risk, which add up to 1.
constexpr double kFirstWalk = 0.82, kOtherWalks = 0.12;
constexpr double kVerdictsIfNonePasses = 0.05, kBoundsAlongThePath = 0.01;

/// Safe margins aim to fail the first test no more often than this.
constexpr double kChanceOfFailing = 0.01;
/// The most that a margin takes of the room between a limit and the best value that there can be.
constexpr double kMostRoom = 0.9;

double place_of(int step) { return static_cast<double>(step) / kSteps; }

/// Tests each step down from `start`, and stops at the first that fails.
std::optional<double> walk(const Path& path, int start, double delta) {
  int step = start;
  for (bool holds = true; step >= 0; --step) {
    path.visit(place_of(step), [&](Certifier& held) { holds = held.all_hold(delta); });
    if (!holds) break;
  }
  while (++step <= start) {
    if (path.usable(place_of(step))) return place_of(step);
  }
  return {};
}

}  // namespace

std::vector<double> safe_margins(Certifier& training,
                                 const std::function<double(const Entry&)>& factor) {
  const std::vector<Entry>& entries = training.plan().entries;
  const double delta = kFirstWalk * (1 - training.options().confidence);
  std::vector<double> margins(entries.size(), 0.0), noise = margins, room = margins,
                                                    slack = margins;
  for (std::size_t e = 0; e < entries.size(); ++e) {
    const Entry& entry = entries[e];
    if (entry.line.relation == Relation::equal || !training.testable(entry)) continue;
    const int side = facing_side(entry);
    const Line line = training.estimate(entry);
    const Bound bound = training.bound(entry, side, delta);
    if (!std::isfinite(bound.value - line.value)) continue;
    margins[e] = scaled_width(bound, line.value, factor(entry));
    noise[e] = std::sqrt(bound.variance * (1 + 1 / factor(entry))), slack[e] = line.slack;
    room[e] = std::max(side * (line.limit - training.bound(entry, -side, 0).value), 0.0);
  }
  const auto quantile = [](std::size_t lines) {
    return normal_upper_quantile(kChanceOfFailing /
                                 static_cast<double>(std::max<std::size_t>(lines, 1)));
  };
  std::size_t active = 0;
  for (std::size_t e = 0; e < entries.size(); ++e)
    active += slack[e] < margins[e] + quantile(entries.size()) * noise[e];
  for (std::size_t e = 0; e < entries.size(); ++e)
    margins[e] = std::min(margins[e] + quantile(active) * noise[e], kMostRoom * room[e]);
  return margins;
}

Plan tightened(Plan plan, const std::vector<double>& margins) {
  for (std::size_t e = 0; e < margins.size(); ++e) {
    // A certificate judges `every` by its share of rows, so that is what a margin comes off.
    if (const int m = plan.every(plan.entries[e]); m >= 0)
      *plan.means[m].but -= margins[e];
    else
      plan.entries[e].line.limit -= plan.entries[e].sign() * margins[e];
  }
  lower(plan);
  return plan;
}

void blend(const double* loose, const double* safe, Mix mix, Interval clip, std::size_t count,
           double* out) {
  for (std::size_t i = 0; i < count; ++i)
    out[i] = std::clamp(mix.of(loose[i], safe[i]) + mix.shift, clip.lower, clip.upper);
}

Choice choose(const Path& path, double confidence) {
  const double risk = 1 - confidence;
  std::optional<double> place = walk(path, kSteps, kFirstWalk * risk);
  for (const int start : kOtherStarts) {
    if (!place) place = walk(path, start, kOtherWalks * risk / std::size(kOtherStarts));
  }
  return place ? Choice{*place, true} : Choice{};
}

void certify_at_limits(const Certifier& chosen, bool keep_tighter, Certificate& certificate) {
  std::set<std::pair<std::size_t, std::string>> tested;
  for (const Entry& entry : chosen.plan().entries) {
    if (chosen.testable(entry)) tested.emplace(entry.line.constraint, entry.line.name);
  }
  for (CertificateLine& line : certificate.lines) {
    if (line.kind != BoundKind::finite_sample || !tested.count({line.constraint, line.name}))
      continue;
    if (keep_tighter && line.verdict == Verdict::certified) continue;
    const double tol = line.relation == Relation::equal ? *chosen.options().equality_tol : 0;
    line.bound = line.limit + std::copysign(tol, line.bound - line.limit);
    line.verdict = Verdict::certified, line.rows_needed = 0, line.advice.clear();
  }
  certificate.notes.push_back(
      "These rows also chose the model, from a list that was fixed beforehand. The bounds allow "
      "for that choice, so a bound may equal its limit.");
}

Certificate certificate_of(Certifier& chosen, Choice choice) {
  if (!choice.passed) return chosen.certificate(kVerdictsIfNonePasses);
  Certificate certificate = chosen.certificate(kBoundsAlongThePath / kPlaces);
  certify_at_limits(chosen, true, certificate);
  return certificate;
}

}  // namespace dualfit::detail
