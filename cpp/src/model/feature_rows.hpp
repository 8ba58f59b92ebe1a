// A sample's features in each view: what a head is trained on.
#pragma once

#include <memory>

#include "model/features.hpp"

namespace dualfit::detail {

class FeatureRows {
 public:
  /// `basis` may be null. The design and the views must outlive this.
  FeatureRows(const Design& design, const std::vector<View>& views,
              std::shared_ptr<const Features> features,
              std::shared_ptr<const Basis> basis = nullptr)
      : design_(design), views_(views), features_(std::move(features)), basis_(std::move(basis)) {}

  const Design& design() const { return design_; }
  const std::shared_ptr<const Features>& features() const { return features_; }
  const Basis* basis() const { return basis_.get(); }
  /// Of what a solver moves: theta, or with no basis the head itself.
  const Layout& layout() const { return basis_ ? basis_->layout() : features_->layout(); }
  int width() const { return layout().width; }
  int head_width() const { return features_->layout().width; }
  /// Counting the rows as they are, which are view 0.
  int views() const { return count_of(views_) + 1; }
  /// About how many numbers a row's features take.
  double row_length() const;
  /// Multiply-adds to read a row, roughly.
  double cost() const { return remembers() ? 0 : features_->cost(design_); }

  /// Keeps dense features that are costly to compute, if they fit in memory and `most_bytes`.
  void remember(Team& team, double most_bytes = kInfinity);
  simd::Rows<double> read(RowList rows, int view, FeatureWorkspace& workspace) const;
  /// Reads the rows, and scores them.
  simd::Rows<double> score(RowList rows, int view, FeatureWorkspace& workspace,
                           const Scoring& scoring) const;

  /// The heads, one for each output, that a solver's `theta` stands for.
  std::vector<double> heads(const double* theta, int outputs) const;
  /// Takes `count` gradients in all the outputs' heads, `from` apart, to gradients in theta.
  void pull_back(const double* gradients, int outputs, int count, std::ptrdiff_t from, double* out,
                 std::ptrdiff_t to) const;

 private:
  bool remembers() const { return !doubles_.empty() || !singles_.empty(); }
  template <class T>
  Buffer<T> compute_all(Team& team) const;

  const Design& design_;
  const std::vector<View>& views_;
  std::shared_ptr<const Features> features_;
  std::shared_ptr<const Basis> basis_;
  Buffer<double> doubles_;
  Buffer<float> singles_;
};

}  // namespace dualfit::detail
