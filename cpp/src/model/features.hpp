// Every model is a linear head, in double, on features of the encoded row. The features are the
// row itself, its cells in tables, its kernel values at the landmarks, or a network's last layer.
#pragma once

#include <memory>
#include <vector>

#include "data/design.hpp"
#include "data/shape_limit.hpp"
#include "dualfit/effects.hpp"
#include "model/basis.hpp"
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
  Buffer<double> scratch;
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

/// What a model says of itself, in the units of the input. Each part is empty if it has none.
struct Description {
  std::vector<double> coefficients;  ///< as Model::coefficients
  Effects effects;
};

/// A score as a sum of terms, each of which reads one column or two.
struct TermMap {
  std::vector<std::vector<int>> columns;  ///< of each term
  std::vector<int> term_of;               ///< each position, or -1
  std::vector<double> origin;             ///< of each position: its feature where the input is 0
};

/// A trained model, but for its head.
class Features {
 public:
  Features(Layout layout, double constant) : layout_(std::move(layout)), constant_(constant) {}
  virtual ~Features() = default;

  const Layout& layout() const { return layout_; }
  /// The value of the constant feature: 0 if the head has no intercept.
  double constant() const { return constant_; }
  /// Multiply-adds to compute one row's features, roughly.
  virtual double cost(const Design& design) const = 0;
  /// Whether every feature is a float.
  virtual bool single_precision() const { return false; }
  /// About how many numbers they take, if some are sparse.
  virtual double row_length(const Design& design) const { return design.row_length(); }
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
  /// Null if the penalty is on the head's own weights.
  virtual std::shared_ptr<const Basis> basis(Team& team) const = 0;

  /// For each feature that a solver moves, the one column that it comes from, or -1.
  virtual std::vector<int> owners(const Encoding&) const { return {}; }

  // Certificates rest on these two, so they must hold on any row at all. `head` is an output's,
  // or the difference of two.
  virtual Interval score_range(const Encoding& encoding, const double* head,
                               const ColumnBounds& bounds) const = 0;
  /// The most by which the score can differ between two views of one row. It may be infinite.
  virtual double largest_shift(const Encoding& encoding, const double* head, const View& a,
                               const View& b) const = 0;

  /// Inequalities on a head that together give it a shape that its family `holds`. Of a great many,
  /// it may list just those that are tightest at `head`.
  virtual std::vector<Wall> walls(const Encoding& encoding, const ShapeLimit& shape,
                                  const double* head) const = 0;

  /// Adds its own fields to the model file's contents.
  virtual void write(Archive& a, const Encoding& encoding) const = 0;
  /// Adds what one output's head says.
  virtual void describe(const Encoding& encoding, const double* head, Description& out) const = 0;
  /// It has no terms if the score is no such sum.
  virtual TermMap term_map(const Encoding&) const { return {}; }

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

}  // namespace dualfit::detail
