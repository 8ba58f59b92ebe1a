#include "solve/proof.hpp"

#include <cmath>

#include "solve/qp.hpp"

namespace dualfit::detail {
namespace {

/// A slope in an intercept or an auxiliary is paid for over this many natural units, and may be no
/// steeper than this for each unit of the multipliers.
constexpr double kReach = 100, kSteepest = 1e-10;
constexpr double kOwnRounding = 0x1p-50;

/// The least of minorant + l2 term, coordinate by coordinate. With `lean`, a column may rest on its
/// slope being negligible, and then so must the intercepts, which could cancel against it.
double least(const Coordinates& c, const Minorant& m, const Vector& near, bool lean) {
  const Vector steepest = m.slope.cwiseAbs() + m.error;
  const double weight = 1 + m.multipliers.lpNorm<1>();
  double tilt = 0;  // of the intercepts; it reaches each column through that column's mean
  for (int i = 0; i < c.weights; ++i) {
    if (c.shifts[i] && steepest[i] > m.negligible[i])
      tilt = std::max(tilt, steepest[i] / c.typical[i]);
  }
  if (lean && tilt > 0) return -kInfinity;
  long double paid = 0;
  for (int i = 0; i < near.size(); ++i) {
    const double slope = steepest[i], size = std::abs(near[i]);
    double price = slope == 0 ? 0 : kInfinity;
    if (c.shifts[i]) {
      if (slope <= kSteepest * weight * c.typical[i])
        price = slope * (size + kReach / c.typical[i]);
    } else {
      if (c.ridge[i] > 0)
        price = std::pow(slope + tilt * c.typical[i], 2) / (2 * c.ridge[i]);
      else if (!lean && c.typical[i] > 0)
        price = kInfinity;
      if (lean && slope <= m.negligible[i]) price = std::min(price, 2 * slope * size);
    }
    paid += price;
  }
  const auto total = static_cast<double>(paid);
  return m.constant - total - kOwnRounding * (std::abs(m.constant) + total);
}

/// A mixture of minorants is one too. This is the last, with as much of the others as best cancels
/// its slope where l2 cannot.
std::optional<Minorant> balanced(Team& team, const Coordinates& c,
                                 const std::deque<Minorant>& all) {
  const Minorant& last = all.back();
  const auto count = static_cast<Eigen::Index>(all.size() - 1);
  // A slope that every minorant shares, as in a cap, cannot be cancelled.
  Vector free = Vector::Zero(last.slope.size());
  for (int i = 0; i < free.size(); ++i) {
    if (c.ridge[i] == 0 && c.typical[i] > 0 && all[0].slope[i] != last.slope[i])
      free[i] = 1 / c.typical[i];
  }
  const Vector residual = last.slope.cwiseProduct(free);
  const double size = residual.norm();
  if (size == 0 || (free.array() > 0).count() > count) return {};
  // The slight cost of each share prefers the later minorants, which lie closer.
  Matrix changes(count, free.size());
  Vector costs(count);
  for (Eigen::Index j = 0; j < count; ++j) {
    changes.row(j) = (all[j].slope.cwiseProduct(free) - residual) / size;
    costs[j] = -1e-11 * changes.row(j).norm() * static_cast<double>(count - j);
  }
  const Vector most = Vector::Constant(count, 1.0 / static_cast<double>(count));
  const Vector shares =
      solve(team, {changes, residual / size, costs, Vector::Zero(count), most}).multipliers;
  Minorant mixed = last;
  for (Eigen::Index j = 0; j < count; ++j) {
    if (shares[j] == 0) continue;
    mixed.constant += shares[j] * (all[j].constant - last.constant);
    mixed.slope += shares[j] * (all[j].slope - last.slope);
    mixed.error += shares[j] * (all[j].error - last.error);
    mixed.error += kOwnRounding * shares[j] * (all[j].slope - last.slope).cwiseAbs();
    mixed.negligible += shares[j] * (all[j].negligible - last.negligible);
    mixed.multipliers += shares[j] * (all[j].multipliers - last.multipliers);
  }
  return mixed;
}

}  // namespace

std::optional<Proof> check(Team& team, const Coordinates& coordinates,
                           const std::deque<Minorant>& minorants, const Vector& near) {
  std::optional<Proof> best;
  const auto consider = [&](const Minorant& m) {
    for (const bool lean : {false, true}) {
      const double bound = least(coordinates, m, near, lean);
      if (std::isfinite(bound) && (!best || bound > best->bound)) best = {bound, m.multipliers};
    }
  };
  consider(minorants.back());
  if (const auto mixed = balanced(team, coordinates, minorants)) consider(*mixed);
  return best;
}

}  // namespace dualfit::detail
