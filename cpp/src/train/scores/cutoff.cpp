#include "train/scores/cutoff.hpp"

#include <cmath>

namespace dualfit::detail {
namespace {

constexpr double kFarthest = 16;  // in logits
constexpr int kMiddle = Sweep::kSteps / 2;
constexpr int kZooms = 2, kMostTries = 3;  // two zooms part scores that differ by 3e-7
/// Within one step of a sweep, accuracy exceeds that at its ends by less than this share.
constexpr double kBump = 0.01;

/// The class whose score moves this entry in one direction, or -1.
int steered_class(const Plan& plan, const Entry& entry) {
  const bool plain = entry.kind == Entry::Kind::plain && entry.value.maxima.empty() &&
                     entry.value.form.means.size() == 1;
  if (!plain && entry.kind != Entry::Kind::precision) return -1;
  const int mean = (plain ? entry.value.form : entry.parts[0]).means[0].index;
  const Loss& loss = plan.losses[plan.means[mean].loss];
  return is_plain_rate(plan, mean) && loss.is(LossType::of_class) ? loss.of : -1;
}

/// How far a line is from being met; for an equality, with the sign that it has at `start`.
double shortfall(const Line& line, const Line& start) {
  if (line.relation != Relation::equal) return std::isnan(line.slack) ? kInfinity : -line.slack;
  return start.value > start.limit ? line.value - line.limit : line.limit - line.value;
}

}  // namespace

bool steers_cutoff(const Plan& plan) {
  return std::any_of(plan.entries.begin(), plan.entries.end(),
                     [&](const Entry& entry) { return steered_class(plan, entry) >= 0; });
}

int easing(const Plan& plan, const Entry& entry) {
  const int of = steered_class(plan, entry);
  if (of < 0 || entry.line.relation == Relation::equal) return 0;
  bool rises = false;  // with the class's score, as precision does not
  if (entry.kind == Entry::Kind::plain) {
    const auto [mean, weight] = entry.value.form.means[0];
    const std::string_view name = plan.losses[plan.means[mean].loss].type->name;
    rises = (name != "false_negative_rate") == (weight > 0);
  }
  return (rises == (entry.sign() < 0)) == (of == 1) ? 1 : -1;
}

Cutoffs::Cutoffs(Team& team, const Setup& setup, const Outcome& free)
    : setup_(setup), free_(free), scores_(team, setup, free.model) {}

const Sweep& Cutoffs::whole(Team& team, int output) {
  if (!sweeps_.count(output))
    sweeps_.emplace(output, scores_.sweep(team, output, -kFarthest, kFarthest));
  return sweeps_.at(output);
}

std::vector<Line> Cutoffs::lines(const Plan& plan, const Sweep& sweep, int step) const {
  std::vector<double> sums = free_.sums;
  for (int m = 0; m < count_of(sums); ++m) {
    if (is_plain_rate(plan, m)) sums[m] = sweep.sums(step)[m];
  }
  std::vector<Line> all;
  for (const Entry& entry : plan.entries)
    all.push_back(plan.line(entry, {sums.data(), free_.values().auxiliaries}));
  return all;
}

std::vector<double> Cutoffs::implied(Team& team, const Plan& plan) {
  std::vector<double> offsets(setup_.outputs(), 0.0);
  for (int output = 0; output < setup_.outputs(); ++output) {
    std::vector<std::size_t> steering;
    for (std::size_t e = 0; e < plan.entries.size(); ++e) {
      const int of = steered_class(plan, plan.entries[e]);
      if (of == output || (of >= 0 && setup_.outputs() == 1)) steering.push_back(e);
    }
    if (steering.empty()) continue;
    const Sweep& sweep = whole(team, output);
    const std::vector<Line> start = lines(plan, sweep, kMiddle);
    std::map<std::size_t, double> asked;  // by constraint, in steps
    for (const std::size_t e : steering) asked[start[e].constraint] = kInfinity;
    std::vector<Line> last[2] = {start, start};
    std::size_t open = asked.size();
    for (int far = 0; far <= kMiddle && open > 0; ++far) {
      for (const int way : {-1, 1}) {
        const std::vector<Line> now = lines(plan, sweep, kMiddle + way * far);
        for (const std::size_t e : steering) {
          const double left = shortfall(now[e], start[e]),
                       before = shortfall(last[way > 0][e], start[e]);
          if (left > 0) continue;
          const double steps = far - (before > 0 ? left / (left - before) : 0);
          double& least = asked[start[e].constraint];
          open -= std::isinf(least);
          if (steps < std::abs(least)) least = way * steps;
        }
        last[way > 0] = now;
      }
    }
    double up = 0, down = 0;
    for (const auto& [constraint, steps] : asked) {
      if (std::isfinite(steps)) up = std::max(up, steps), down = std::min(down, steps);
    }
    offsets[output] = -sweep.shift(kMiddle + up + down);
  }
  return offsets;
}

/// Walks from one step of a sweep, and looks closer wherever each line is met at one end or the
/// other.
std::optional<Cutoffs::Crossing> Cutoffs::first_met(Team& team, const Plan& plan, int output,
                                                    const Sweep& sweep, int from, int way,
                                                    double right, int zooms) const {
  std::vector<Line> last = lines(plan, sweep, from);
  for (int step = from + way, tries = 0; step >= 0 && step <= Sweep::kSteps && tries < kMostTries;
       step += way) {
    const std::vector<Line> now = lines(plan, sweep, step);
    bool met = true, possible = true;
    for (std::size_t e = 0; e < now.size(); ++e)
      met &= now[e].met, possible &= now[e].met || last[e].met;
    last = now;
    const bool accurate =
        std::max(sweep.right(step), sweep.right(step - way)) > (1 - kBump) * right;
    if (possible && accurate && zooms > 0) {
      ++tries;
      const double near = sweep.shift(step - way), far = sweep.shift(step);
      const Sweep closer = scores_.sweep(team, output, std::min(near, far), std::max(near, far));
      if (const auto found = first_met(team, plan, output, closer, way > 0 ? 0 : Sweep::kSteps, way,
                                       right, zooms - 1))
        return found;
    }
    if (met) return Crossing{sweep.shift(step), sweep.right(step)};
  }
  return {};
}

std::optional<std::vector<double>> Cutoffs::nearest(Team& team, const Plan& plan, double right) {
  std::optional<Crossing> best;
  std::vector<double> offsets;
  for (int output = 0; output < setup_.outputs(); ++output) {
    for (const int way : {-1, 1}) {
      const auto found =
          first_met(team, plan, output, whole(team, output), kMiddle, way, right, kZooms);
      if (!found || (best && std::abs(best->shift) <= std::abs(found->shift))) continue;
      best = found;
      offsets.assign(setup_.outputs(), 0.0);
      offsets[output] = -found->shift;
    }
  }
  return best && best->right >= right ? std::optional(offsets) : std::nullopt;
}

}  // namespace dualfit::detail
