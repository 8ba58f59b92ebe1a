#include "solve/subsets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dualfit::detail {
namespace {

/// Added to a unit diagonal, so that a copy of a variable in use is worth nothing.
constexpr double kJitter = 1e-8;

/// The curvature bordered by the gradient, under Beaton's sweep operator. Its corner is twice the
/// least value over the variables that are swept in.
class Tableau {
 public:
  explicit Tableau(const GroupedQuadratic& q) : Tableau(q.gradient.size()) {
    std::vector<double> scales;
    for (std::size_t i = 0; i < n_; ++i) {
      const double own = q.curvature[i * n_ + i];
      scales.push_back(own > 0 ? 1 / std::sqrt(own) : 0);
    }
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = 0; j < n_; ++j)
        at(i, j) = q.curvature[i * n_ + j] * scales[i] * scales[j];
      at(i, i) = 1 + kJitter;
      at(i, n_) = at(n_, i) = q.gradient[i] * scales[i];
    }
  }

  /// Takes a variable in, or out again.
  void sweep(std::size_t p) {
    const bool in = !swept_[p];
    const double pivot = in ? std::max(at(p, p), kJitter / 2) : std::min(at(p, p), -kJitter);
    const std::vector<double> row(&at(p, 0), &at(p, 0) + n_ + 1);
    for (std::size_t i = 0; i <= n_; ++i) {
      const double factor = row[i] / pivot;
      double* __restrict own = &at(i, 0);
      for (std::size_t j = 0; j <= n_; ++j) own[j] -= factor * row[j];
    }
    for (std::size_t i = 0; i <= n_; ++i) at(i, p) = at(p, i) = (in ? 1 : -1) * row[i] / pivot;
    at(p, p) = -1 / pivot, swept_[p] = in;
  }

  void sweep(Team& team, const std::vector<int>& group) {
    for (const int p : group) team.poll(), sweep(p);
  }

  /// How far the least value would move if the group were swept.
  double worth(const std::vector<int>& group) {
    Tableau part(group.size());
    const auto place = [&](std::size_t i) {
      return i < group.size() ? static_cast<std::size_t>(group[i]) : n_;
    };
    for (std::size_t i = 0; i <= part.n_; ++i) {
      for (std::size_t j = 0; j <= part.n_; ++j) part.at(i, j) = at(place(i), place(j));
      part.swept_[i] = swept_[place(i)];
    }
    part.at(part.n_, part.n_) = 0;
    for (std::size_t i = 0; i < part.n_; ++i) part.sweep(i);
    const double change = std::abs(part.at(part.n_, part.n_)) / 2;
    return std::isfinite(change) ? change : 0;
  }

  void clear_slope(std::size_t p) { at(p, n_) = at(n_, p) = 0; }

 private:
  explicit Tableau(std::size_t n) : n_(n), cells_((n + 1) * (n + 1), 0.0), swept_(n + 1, false) {}
  double& at(std::size_t i, std::size_t j) { return cells_[i * (n_ + 1) + j]; }

  std::size_t n_;
  std::vector<double> cells_;
  std::vector<bool> swept_;
};

}  // namespace

std::vector<double> GroupedQuadratic::gains(Team& team, const std::vector<int>& chosen) const {
  std::vector<double> all(groups.size(), 0.0);
  if (curvature.size() == gradient.size()) {
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (const int p : groups[g])
        all[g] += curvature[p] > 0 ? gradient[p] * gradient[p] / (2 * curvature[p]) : 0;
    }
    return all;
  }
  Tableau tableau(*this);
  for (const int g : chosen) {
    for (const int p : groups[g]) tableau.clear_slope(p);
  }
  tableau.sweep(team, always);
  for (const int g : chosen) tableau.sweep(team, groups[g]);
  for (std::size_t g = 0; g < groups.size(); ++g) all[g] = tableau.worth(groups[g]);
  return all;
}

std::vector<int> GroupedQuadratic::survivors(Team& team, int count) const {
  if (curvature.size() == gradient.size()) return {};
  Tableau tableau(*this);
  tableau.sweep(team, always);
  for (const std::vector<int>& group : groups) tableau.sweep(team, group);
  std::vector<int> left(groups.size());
  std::iota(left.begin(), left.end(), 0);
  while (static_cast<int>(left.size()) > count) {
    std::vector<double> worths;
    for (const int g : left) worths.push_back(tableau.worth(groups[g]));
    const auto least =
        left.begin() + (std::min_element(worths.begin(), worths.end()) - worths.begin());
    tableau.sweep(team, groups[*least]);
    left.erase(least);
  }
  return left;
}

}  // namespace dualfit::detail
