// Every model is a linear head, in double, on features of the encoded row. The features are the
// row itself, its kernel values at the landmarks, or a network's last hidden layer.
#pragma once

#include <vector>

#include "data/design.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {

/// The starts of rows that have no sparse entries, or no branches.
inline constexpr std::int32_t kZeros[kBlockRows + 1] = {};

/// One thread's room for computing features.
struct FeatureWorkspace {
  Reader<double> reader;
  Reader<float> single_reader;
  std::vector<Buffer<float>> layers;
  Block<double> block;
};

/// The weights of each output, `width` apart, and where their scores go, a run of rows for each.
struct Scoring {
  const double* heads;
  int width, outputs;
  double* scores;

  void apply(const simd::Rows<double>& x, std::ptrdiff_t first_output = 0) const {
    for (std::ptrdiff_t k = first_output; k < outputs; ++k)
      simd::kernels().score(x, heads + k * width, scores + k * x.count);
  }
};

class Features {
 public:
  Features(Layout layout, double constant) : layout_(std::move(layout)), constant_(constant) {}
  virtual ~Features() = default;

  const Layout& layout() const { return layout_; }
  /// The value of the constant feature: 0 if the head has no intercept.
  double constant() const { return constant_; }
  /// Multiply-adds to compute one row's features, roughly.
  virtual double cost(const Design& design) const = 0;
  /// The result lives until the next use of `workspace`.
  virtual simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                                     FeatureWorkspace& workspace) const = 0;
  /// Computes the features, and scores them.
  virtual simd::Rows<double> score(const Design& design, RowList rows, const View* view,
                                   FeatureWorkspace& workspace, const Scoring& scoring) const {
    const simd::Rows<double> x = compute(design, rows, view, workspace);
    scoring.apply(x);
    return x;
  }

 protected:
  /// Writes the constant and the padding of each row of a dense block.
  void finish(Block<double>& block) const {
    for (int r = 0; r < block.count; ++r) {
      std::fill(block.row(r) + layout_.constant, block.row(r) + block.stride, 0.0);
      block.row(r)[layout_.constant] = constant_;
    }
  }

 private:
  Layout layout_;
  double constant_;
};

class LinearFeatures : public Features {
 public:
  explicit LinearFeatures(const Encoding& encoding)
      : Features(encoding.layout, encoding.constant) {}

  double cost(const Design&) const override { return 0; }
  simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                             FeatureWorkspace& workspace) const override {
    return design.read(rows, view, workspace.reader);
  }
  simd::Rows<double> score(const Design& design, RowList rows, const View* view,
                           FeatureWorkspace& workspace, const Scoring& scoring) const override {
    if (view) return Features::score(design, rows, view, workspace, scoring);
    const simd::Rows<double> x =
        design.score(rows, scoring.heads, workspace.reader, scoring.scores);
    scoring.apply(x, 1);
    return x;
  }
};

}  // namespace dualfit::detail
