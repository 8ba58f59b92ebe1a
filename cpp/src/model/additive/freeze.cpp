#include "model/additive/freeze.hpp"

#include <numeric>

#include "model/curves/isotonic.hpp"

namespace dualfit::detail {
namespace {

/// A Hessian costs the cube of the free weights, so they grow as the cube root of the rows.
constexpr double kFreeByRoot = 14, kMostFree = 1800;
constexpr double kLeastSettled = 0.5;  // below this the prior would hardly let a limit move a wave
constexpr int kFreeOfShapedCurve = 20, kFreeOfShapedPair = 12;  // more hardly fit better
constexpr double kLeastDetail = 0.1;  // the squared length of one that is worth a coordinate

/// How well a wave must be settled to stay free.
double least_settled(const Residuals& rows, const std::vector<FittedTerm>& fitted) {
  std::vector<double> all;
  for (const FittedTerm& term : fitted) {
    for (int i = 0; i < term.prior().count(); ++i) {
      if (std::isfinite(term.settled(i))) all.push_back(term.settled(i));
    }
  }
  const double most = std::min(kFreeByRoot * std::cbrt(rows.all_rows() / rows.outputs()),
                               kMostFree / rows.outputs());
  const double least = kLeastSettled * rows.rows() / rows.all_rows();
  if (count_of(all) <= most) return least;
  const auto last = all.begin() + static_cast<int>(most);
  std::nth_element(all.begin(), last, all.end(), std::greater());
  // Waves come in pairs of equal strength, which rounding must not part.
  return std::max(*last * (1 + 1e-6), least);
}

/// The same for a term that a shape concerns. As many walls can bind as it has free waves, and a
/// step costs the cube of their number.
double least_under_shapes(const Residuals& rows, const FittedTerm& term) {
  const std::vector<Axis>& axes = term.term().axes;
  if (rows.shapes(axes.front().column()).empty() && rows.shapes(axes.back().column()).empty())
    return 0;
  std::vector<double> all;
  for (int i = 0; i < term.prior().count(); ++i) all.push_back(term.settled(i));
  const int most = term.term().pair() ? kFreeOfShapedPair : kFreeOfShapedCurve;
  if (count_of(all) <= most) return 0;
  std::nth_element(all.begin(), all.begin() + most, all.end(), std::greater());
  return std::min(all[most] * (1 + 1e-6), std::numeric_limits<double>::max());
}

/// Adds a coordinate that takes a column's fitted curve to the nearest monotone one.
void add_straightening(const Residuals& rows, const FittedTerm& fitted, AdditiveTerm& term,
                       Frozen& out) {
  const Axis& axis = term.axes[0];
  if (term.pair() || term.levels()) return;
  std::vector<double> table = fitted.tables();
  for (const ShapeLimit& shape : rows.shapes(axis.column())) {
    if (shape.monotone())
      make_monotone(shape.path(rows.encoding().columns[axis.column()]), shape.sign(),
                    axis.shares.data(), table.data());
  }
  if (table == fitted.tables()) return;
  for (std::size_t c = 0; c < table.size(); ++c)
    term.details.push_back(table[c] - fitted.tables()[c]);
  out.weights[0].push_back(1);
}

/// Adds, for each output, the sum of these waves at their weights. Its penalty is theirs.
void add_details(const FittedTerm& fitted, const std::vector<int>& waves, AdditiveTerm& term,
                 Frozen& out) {
  const AdditiveTerm slight = fitted.with(waves);
  const int count = count_of(waves), outputs = count_of(out.weights);
  std::vector<double> matrix(term.cells() * count), weights(count);
  slight.write_matrix(matrix.data(), count);
  for (int k = 0; k < outputs; ++k) {
    for (int j = 0; j < count; ++j)
      weights[j] = fitted.weight(k, waves[j]) / slight.coordinates[j].scale;
    const double square = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
    if (square < kLeastDetail * outputs) continue;
    for (int c = 0; c < term.cells(); ++c)
      term.details.push_back(
          std::inner_product(weights.begin(), weights.end(), &matrix[c * count], 0.0) /
          std::sqrt(square));
    for (int other = 0; other < outputs; ++other)
      out.weights[other].push_back(other == k ? std::sqrt(square) : 0);
  }
}

}  // namespace

Frozen freeze(const Residuals& rows, const std::vector<FittedTerm>& fitted, bool whole) {
  const double usual = least_settled(rows, fitted);
  Frozen out{{}, std::vector<std::vector<double>>(rows.outputs())};
  std::vector<double> constants = rows.constants();
  for (const FittedTerm& own : fitted) {
    std::vector<int> free, slight;
    const double least = std::max(usual, least_under_shapes(rows, own));
    for (int i = 0; i < own.prior().count(); ++i) {
      if (whole ? !own.prior().redundant(i) : own.settled(i) > least) {
        free.push_back(i);
      } else if (!whole && own.weight(0, i) != 0) {
        slight.push_back(i);
      }
    }
    AdditiveTerm& term = out.terms.emplace_back(own.with(free));
    for (int k = 0; k < rows.outputs(); ++k) {
      for (int j = 0; j < count_of(free); ++j)
        out.weights[k].push_back(whole ? 0 : own.weight(k, free[j]) / term.coordinates[j].scale);
      constants[k] += whole ? 0 : own.constant(k);
    }
    add_details(own, slight, term, out);
    if (!whole) add_straightening(rows, own, term, out);
    for (Coordinate& coordinate : term.coordinates) coordinate.scale *= rows.unit();
    for (double& value : term.details) value *= rows.unit();
  }
  for (int k = 0; k < rows.outputs(); ++k) out.weights[k].push_back(constants[k] * rows.unit());
  return out;
}

}  // namespace dualfit::detail
