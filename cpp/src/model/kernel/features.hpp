// A kernel model's features: the kernel's value at each landmark.
#pragma once

#include <memory>

#include "model/features.hpp"

namespace dualfit::detail {

class KernelFeatures : public Features {
 public:
  /// `landmarks` are laid out as encoded rows. The settings have their gamma.
  KernelFeatures(Kernel settings, const Layout& input, Block<double> landmarks);

  const Kernel& settings() const { return settings_; }
  const Block<double>& landmarks() const { return landmarks_; }

  double cost(const Design& design) const override;
  simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                             FeatureWorkspace& workspace) const override;
  /// The features of rows that are encoded already.
  void compute(const simd::Rows<double>& x, Block<double>& out) const;

  std::shared_ptr<const Basis> basis(Team& team) const override;
  Interval score_range(const Encoding& encoding, const double* head,
                       const ColumnBounds& bounds) const override;
  double largest_shift(const Encoding& encoding, const double* head, const View& a,
                       const View& b) const override;
  std::vector<Wall> walls(const Encoding&, const ShapeLimit&, const double*) const override {
    return {};
  }
  void write(Archive& a, const Encoding& encoding) const override;
  void describe(const Encoding&, const double*, Description&) const override {}

 private:
  enum class Kind { rbf, laplacian, polynomial };

  /// What the kernel is a function of: the L1 distance, the inner product, or the squared
  /// distance less the row's own squared norm.
  void compare(const simd::Rows<double>& x, Block<double>& out) const;
  double squared_norm(const simd::Rows<double>& x, int r) const;

  Kernel settings_;
  Kind kind_;
  int inputs_, dense_inputs_;
  Block<double> landmarks_;
  Buffer<double> panels_;
  std::vector<double> offsets_;  // each landmark's own part of the comparison
};

/// Fills in gamma too. Refuses a rank too large for memory.
std::shared_ptr<const KernelFeatures> choose_landmarks(Team& team, Kernel settings,
                                                       const Design& design, std::uint64_t seed);

}  // namespace dualfit::detail
