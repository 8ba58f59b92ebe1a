#include "solve/near_walls.hpp"

#include <numeric>

#include "solve/tuning.hpp"

namespace dualfit::detail {

using namespace tuning::walls;

NearWalls::NearWalls(const Context& context, const Scope& scope)
    : walls_(context.geometry.walls.get()),
      off_(context.shapes_off(scope.objective ? nullptr : &scope.entries)) {}

bool NearWalls::broken_at(const Vector& x) const {
  return walls_ && walls_->excess(x.data(), off_) > kRounding;
}

bool NearWalls::meet(const Vector& x) {
  const std::size_t known = rows_.size();
  if (walls_) walls_->add_broken(x.data(), kBroken, off_, rows_);
  return rows_.size() > known;
}

Matrix NearWalls::normals(Eigen::Index first, Eigen::Index size) const {
  Matrix all = Matrix::Zero(count() - first, size);
  for (Eigen::Index i = first; i < count(); ++i)
    std::copy(rows_[i].normal.begin(), rows_[i].normal.end(), &all(i - first, 0));
  return all;
}

Vector NearWalls::excess(const Vector& x) const {
  Vector all(count());
  for (Eigen::Index i = 0; i < count(); ++i) {
    const auto size = static_cast<Eigen::Index>(rows_[i].normal.size());
    all[i] =
        Eigen::Map<const Vector>(rows_[i].normal.data(), size).dot(x.head(size)) - rows_[i].bound;
  }
  return all;
}

Force NearWalls::settle(const Vector& multipliers, const Vector& x) {
  if (rows_.empty()) return {};
  Force force{Vector::Zero(x.size()), Vector::Zero(x.size()), 0, {}};
  const Vector past = excess(x);
  std::vector<Walls::Row> kept;
  for (Eigen::Index i = 0; i < count(); ++i) {
    Walls::Row& row = rows_[i];
    if (const double multiplier = multipliers[i]; multiplier > 0) {
      for (int j = 0; j < count_of(row.normal); ++j)
        force.normal[j] += multiplier * row.normal[j],
            force.size[j] += multiplier * std::abs(row.normal[j]);
      force.bound += multiplier * row.bound;
      force.prices[row.constraint] += multiplier * row.relaxation;
    }
    row.active = multipliers[i] > 0;
    if (row.active || past[i] > -kNear) kept.push_back(std::move(row));
  }
  rows_ = std::move(kept);
  return force;
}

}  // namespace dualfit::detail
