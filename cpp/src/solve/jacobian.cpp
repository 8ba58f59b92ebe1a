#include "solve/jacobian.hpp"

namespace dualfit::detail {

Matrix others_of(const Levels& levels, const Matrix& rows) {
  Matrix others(rows.rows(), rows.cols() - levels.count);
  others << rows.leftCols(levels.first), rows.rightCols(others.cols() - levels.first);
  return others;
}

Matrix joined(const Levels& levels, const Matrix& others, const Matrix& of_levels) {
  Matrix rows(others.rows(), others.cols() + levels.count);
  rows << others.leftCols(levels.first), of_levels, others.rightCols(others.cols() - levels.first);
  return rows;
}

Jacobian::Jacobian(Eigen::Index rows, Eigen::Index size, Levels apart)
    : levels(apart),
      others(Matrix::Zero(rows, size - apart.count)),
      level(apart.count > 0 ? rows : 0, 0),
      own(Vector::Zero(count_of(level))) {}

Vector Jacobian::operator*(const Vector& step) const {
  if (levels.count == 0) return others * step;
  Vector out = others * others_of(levels, step.transpose()).row(0).transpose();
  const auto of_levels = step.segment(levels.first, levels.count);
  for (Eigen::Index i = 0; i < out.size(); ++i) out[i] += own[i] * of_levels[level[i]];
  for (const auto& [i, entries] : wide) out[i] += entries.dot(of_levels);
  return out;
}

Vector Jacobian::combined(const Vector& factors) const {
  const Vector rest = others.transpose() * factors;
  if (levels.count == 0) return rest;
  Vector of_levels = Vector::Zero(levels.count);
  for (Eigen::Index i = 0; i < factors.size(); ++i) of_levels[level[i]] += factors[i] * own[i];
  for (const auto& [i, entries] : wide) of_levels += factors[i] * entries;
  return joined(levels, rest.transpose(), of_levels.transpose()).row(0);
}

void Jacobian::set_row(Eigen::Index row, const Vector& gradient) {
  others.row(row) << gradient.head(levels.first).transpose(),
      gradient.tail(others.cols() - levels.first).transpose();
  if (levels.count == 0) return;
  const auto entries = gradient.segment(levels.first, levels.count);
  if ((entries.array() != 0).count() > 1) {
    wide.emplace_back(row, entries);
  } else {
    entries.cwiseAbs().maxCoeff(&level[row]);
    own[row] = entries.sum();
  }
}

Vector Jacobian::wide_row(std::size_t place) const {
  return joined(levels, others.row(wide[place].first), wide[place].second.transpose()).row(0);
}

Vector Jacobian::level_squares() const {
  Vector squares = own.cwiseAbs2();
  for (const auto& [i, entries] : wide) squares[i] = entries.squaredNorm();
  return squares;
}

bool Jacobian::finite() const {
  return others.allFinite() && own.allFinite() &&
         std::all_of(wide.begin(), wide.end(), [](auto& row) { return row.second.allFinite(); });
}

}  // namespace dualfit::detail
