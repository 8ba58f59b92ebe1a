// An additive model's shapes. A pair's other column may hold anything, so each pair counts with its
// worst slice. Pairs have different other columns, so some row has all of those at once.
#include "model/additive/features.hpp"

namespace dualfit::detail {
namespace {

/// Adds a term's part of a wall on a column's slots. The term reads the column on axis `own`.
void add_worst_slice(const AdditiveTerm& term, int own, int first, const Wall& of_slots,
                     const double* head, Wall& out) {
  const Axis& axis = term.axes[own];
  const int step = own == 0 ? term.row_cells() : 1, across = own == 0 ? 1 : term.row_cells();
  Wall slice;
  const auto add = [&](int slot, double coefficient) {
    const auto same = [&](const auto& known) { return known.first == first + slot * step; };
    const auto found = std::find_if(slice.terms.begin(), slice.terms.end(), same);
    if (found != slice.terms.end())
      found->second += coefficient;
    else if (coefficient != 0)
      slice.terms.emplace_back(first + slot * step, coefficient);
  };
  for (const auto& [slot, coefficient] : of_slots.terms) {
    const TablePlace at(axis.place(slot), axis.slots());
    add(at.slot, coefficient * (1 - at.share)), add(at.slot + 1, coefficient * at.share);
  }
  int worst = 0;
  double most = slice.at(head);
  for (int other = 1; other < term.cells() / axis.slots(); ++other) {
    if (const double value = slice.at(head + other * across); value > most)
      most = value, worst = other;
  }
  for (const auto& [position, coefficient] : slice.terms)
    out.terms.emplace_back(position + worst * across, coefficient);
}

}  // namespace

std::vector<Wall> AdditiveFeatures::walls(const Encoding& encoding, const ShapeLimit& shape,
                                          const double* head) const {
  if (encoding.unused.count(shape.column)) return {};
  const int column = shape.find(encoding);
  const std::vector<Wall> of_slots = shape.walls(encoding.columns[column]);
  std::vector<Wall> all;
  for (const Wall& wall : of_slots) all.push_back({{}, wall.width});
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    for (int own = 0; own < count_of(terms_[t].axes); ++own) {
      for (std::size_t w = 0; terms_[t].axes[own].column() == column && w < all.size(); ++w)
        add_worst_slice(terms_[t], own, first(t), of_slots[w], head, all[w]);
    }
  }
  return all;
}

}  // namespace dualfit::detail
