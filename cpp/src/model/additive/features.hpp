// An additive model's features: a row's share in each cell of each term's table.
#pragma once

#include "model/curves/term.hpp"
#include "model/features.hpp"

namespace dualfit::detail {

class AdditiveFeatures : public Features {
 public:
  /// The encoding gives each column's place. There is a term for each column, and then the pairs.
  explicit AdditiveFeatures(std::vector<AdditiveTerm> terms);

  const std::vector<AdditiveTerm>& terms() const { return terms_; }
  /// The position in a head of a term's first cell.
  int first(std::size_t term) const { return readings_[term].first; }

  double cost(const Design&) const override { return 16.0 * entries_; }
  double row_length(const Design&) const override { return entries_; }
  simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                             FeatureWorkspace& workspace) const override;
  std::shared_ptr<const Basis> basis(Team& team) const override;
  std::vector<int> owners(const Encoding& encoding) const override;
  Interval score_range(const Encoding& encoding, const double* head,
                       const ColumnBounds& bounds) const override;
  double largest_shift(const Encoding& encoding, const double* head, const View& a,
                       const View& b) const override;
  std::vector<Wall> walls(const Encoding& encoding, const ShapeLimit& shape,
                          const double* head) const override;
  void write(Archive& a, const Encoding& encoding) const override;
  void describe(const Encoding& encoding, const double* head, Description& out) const override;
  TermMap term_map(const Encoding& encoding) const override;

 private:
  /// Which of the distinct axes a term reads, and where its cells go.
  struct Reading {
    int axes[2], first, row_cells, entry;
  };

  std::vector<AdditiveTerm> terms_;
  std::vector<Axis> axes_;
  std::vector<Reading> readings_;
  int entries_ = 0;  // of each row
};

}  // namespace dualfit::detail
