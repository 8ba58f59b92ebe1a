#include "plan/magnify.hpp"

#include <algorithm>
#include <cmath>

namespace dualfit::detail {
namespace {

constexpr double kTinyResidual = 1e-2;                     // of the targets' spread
constexpr double kLeastResidual = 1e-12;                   // any smaller is itself mostly rounding
constexpr double kRounding = 1e-13, kMostRounding = 1e-3;  // of the old scale; and of the new

/// For each loss, its largest mean; for a tail, that of the rows in it.
std::vector<double> sizes_of(const Plan& plan, const Values& at) {
  std::vector<double> sizes(plan.losses.size(), 0.0);
  for (std::size_t m = 0; m < plan.means.size(); ++m) {
    const int loss = plan.means[m].loss, tail = plan.losses[loss].auxiliary;
    double size = at.sums[m] / plan.means[m].weight;
    if (tail >= 0) size = at.auxiliaries[tail] + size / plan.auxiliaries[tail].share;
    sizes[loss] = std::max(sizes[loss], std::abs(size));
  }
  return sizes;
}

bool of_residuals(const Loss& loss) {
  return !loss.past && (loss.custom || loss.is(LossType::residual));
}

}  // namespace

double Magnified::rounding() const { return std::min(kRounding / share, kMostRounding); }

std::optional<Magnified> magnified(const Plan& plan, const Values& at, double penalty) {
  const std::vector<double> sizes = sizes_of(plan, at);
  double share = 0;
  for (std::size_t l = 0; l < sizes.size(); ++l) {
    const Loss& loss = plan.losses[l];
    // A user's loss is taken for a square, which errs towards the larger residual.
    const double power = loss.custom ? 2 : loss.type->power;
    if (of_residuals(loss)) share = std::max(share, std::pow(sizes[l] / loss.unit, 1 / power));
  }
  if (!(share > kLeastResidual && share < kTinyResidual)) return {};

  Plan near = plan;
  for (std::size_t l = 0; l < sizes.size(); ++l) {
    Loss& loss = near.losses[l];
    loss.spread *= share;
    loss.unit = of_residuals(loss) && sizes[l] > 0 ? sizes[l] : loss.unit * share;
    if (loss.auxiliary >= 0) near.auxiliaries[loss.auxiliary].unit = loss.unit;
  }
  near.unit = std::max(near.unit_of(near.objective), share * penalty);
  if (near.unit == 0) return {};
  for (Entry& entry : near.entries) entry.unit = entry.rate ? entry.unit : near.unit_of(entry);
  lower(near);
  // What counts as met stays as it was, and so do limits that were moved after lowering.
  near.entries = plan.entries;
  for (std::size_t i = 0; i < near.inequalities.size(); ++i)
    near.inequalities[i].form = plan.inequalities[i].form;
  return Magnified{std::move(near), share};
}

std::vector<double> converted(std::vector<double> multipliers, const Plan& from, const Plan& to) {
  for (std::size_t i = 0; i < multipliers.size(); ++i)
    multipliers[i] *= from.unit / from.inequalities[i].unit * (to.inequalities[i].unit / to.unit);
  return multipliers;
}

}  // namespace dualfit::detail
