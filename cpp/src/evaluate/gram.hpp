// Adds rows' curvature to a Hessian: for each pair of outputs, X' diag(h) X.
#pragma once

#include "evaluate/evaluator.hpp"
#include "model/feature_rows.hpp"

namespace dualfit::detail {

/// One thread's.
class Gram {
 public:
  void start(const Shape& shape, const FeatureRows& features, const Request& request, double* sum);
  /// `curvature` has runs of rows, as in LossOutput. `key` identifies the block, for drawing rows
  /// from it.
  void add(const simd::Rows<double>& x, const double* curvature, std::uint64_t key);
  /// Adds the rows that are still waiting.
  void flush() { add_drawn(), settle_rough(); }

  /// Completes the lower triangle of a finished sum.
  static void mirror(const Shape& shape, double* sum);

 private:
  /// The curvature of row r for outputs (k, l) is curvature[(k * outputs + l) * run + r * step].
  void add_all(simd::Rows<double> x, const double* curvature, int run, int step);
  std::ptrdiff_t row_stride() const {
    return request_->by_output ? shape_.width : shape_.size() - request_->levels.count;
  }
  void add_dense(const simd::Rows<double>& x, double* block);
  void add_dense_roughly(const simd::Rows<double>& x);
  void settle_rough();
  void add_drawn();
  simd::Rows<double> add_levels(const simd::Rows<double>& x);
  void add_diagonal(const simd::Rows<double>& x, double* diagonal) const;

  Shape shape_;
  int dense_ = 0;
  const Basis* basis_ = nullptr;
  const Request* request_ = nullptr;
  double* sum_ = nullptr;
  Block<double> drawn_, transformed_, others_;
  Buffer<double> drawn_curvature_, weights_, weighted_, level_factors_;
  Buffer<float> singles_[2], rough_;
  double rough_unit_ = 0;
  int rough_rows_ = 0, rough_stride_ = 0;
  std::vector<std::int32_t> level_rows_, level_places_;
};

}  // namespace dualfit::detail
