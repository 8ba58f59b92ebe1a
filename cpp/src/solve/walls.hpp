// Shapes, as linear inequalities on theta. They can always be met, by a constant, so steps never
// cross them at any price. There are too many to list, so they are found as points break them.
#pragma once

#include "model/feature_rows.hpp"

namespace dualfit::detail {

class Walls {
 public:
  /// normal . theta <= bound, in natural units.
  struct Row {
    std::size_t constraint;
    std::vector<std::pair<int, double>> terms;  ///< in the head, by which it is recognised
    std::vector<double> normal;
    double bound;
    double relaxation;    ///< how fast the bound grows with the constraint's limit
    bool active = false;  ///< whether it had a multiplier in the last step
  };

  /// `features` must outlive it.
  Walls(const FeatureRows& features, std::vector<ShapeLimit> shapes, double spread)
      : features_(features), shapes_(std::move(shapes)), spread_(spread) {}

  // `off` marks, by their places, the constraints that do not count. It may be empty.
  /// Appends some of those that `point` passes by more than `least`, unless `rows` has them
  /// already.
  void add_broken(const double* point, double least, const std::vector<bool>& off,
                  std::vector<Row>& rows) const;
  /// The most by which it passes any.
  double excess(const double* point, const std::vector<bool>& off) const;
  /// Puts a weight that is past a bound of its own, by rounding, exactly on it.
  void tidy(double* point) const;

 private:
  template <class Visit>
  void each(const double* point, const std::vector<bool>& off, const Visit& visit) const;

  const FeatureRows& features_;
  std::vector<ShapeLimit> shapes_;
  double spread_;
};

}  // namespace dualfit::detail
