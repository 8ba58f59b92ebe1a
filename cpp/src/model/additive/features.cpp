#include "model/additive/features.hpp"

#include <numeric>

namespace dualfit::detail {
namespace {

Layout layout_of(const std::vector<AdditiveTerm>& terms) {
  std::size_t cells = 0;
  for (const AdditiveTerm& term : terms) cells += term.cells();
  return lay_out(std::vector<bool>(cells, false), {});
}

/// A block's rows on one axis.
struct Located {
  double shares[kBlockRows];
  std::int32_t slots[kBlockRows];
};

/// Writes each row's entries for one term, `length` apart.
template <bool kFirstSlides, bool kSecondSlides>
void write_entries(const Located& a, const Located& b, int first, int row_cells, int count,
                   int length, std::int32_t* __restrict index, double* __restrict value) {
  for (int r = 0; r < count; ++r, index += length, value += length) {
    const int cell = first + a.slots[r] * row_cells + b.slots[r];
    const double s = a.shares[r], t = b.shares[r];
    for (int i = 0, e = 0; i <= kFirstSlides; ++i) {
      for (int j = 0; j <= kSecondSlides; ++j, ++e) {
        index[e] = cell + i * row_cells + j;
        value[e] = (!kFirstSlides ? 1 : i ? s : 1 - s) * (!kSecondSlides ? 1 : j ? t : 1 - t);
      }
    }
  }
}

/// Also lists the slot of each entry.
EffectAxis describe_axis(const Axis& axis, const ColumnTransform& column, std::vector<int>& slots) {
  EffectAxis out{
      column.name, axis.knots(), {}, column.pooled || (column.text && !axis.kept().empty()), {}};
  int others = count_of(axis.kept());
  slots.resize(axis.knots().size());
  std::iota(slots.begin(), slots.end(), 0);
  const auto add = [&](int slot, std::optional<Value> level) {
    slots.push_back(slot), out.levels.push_back(std::move(level));
  };
  if (column.text) {
    for (int slot = 0; slot < (axis.kept().empty() ? column.categories() : count_of(axis.kept()));
         ++slot) {
      const std::size_t category = axis.kept().empty() ? slot : axis.kept()[slot];
      if (category < column.levels.size()) {
        add(slot, column.levels[category]);
      } else if (category == column.levels.size() && column.pooled) {
        others = slot;
      } else {
        add(slot, std::nullopt);
      }
    }
  } else {
    for (double code : column.curves->codes) add(count_of(slots), code);
    if (column.missing_feature) add(count_of(slots), std::nullopt);
  }
  if (out.others) slots.push_back(others);
  for (int slot : slots) out.shares.push_back(axis.shares[slot]);
  return out;
}

}  // namespace

AdditiveFeatures::AdditiveFeatures(std::vector<AdditiveTerm> terms)
    : Features(layout_of(terms), 1), terms_(std::move(terms)) {
  std::map<std::pair<int, std::vector<std::uint32_t>>, int> known;
  int first = layout().stride;
  for (const AdditiveTerm& term : terms_) {
    Reading reading{{-1, -1}, first, term.row_cells(), entries_};
    int entries = 1;
    for (int a = 0; a < count_of(term.axes); ++a) {
      const Axis& axis = term.axes[a];
      const auto [found, added] = known.try_emplace({axis.column(), axis.kept()}, count_of(axes_));
      if (added) axes_.push_back(axis);
      reading.axes[a] = found->second, entries *= 1 + axis.slides();
    }
    readings_.push_back(reading);
    first += term.cells(), entries_ += entries;
  }
}

simd::Rows<double> AdditiveFeatures::compute(const Design& design, RowList rows, const View* view,
                                             FeatureWorkspace& workspace) const {
  const simd::Rows<double> x = design.read(rows, view, workspace.reader);
  workspace.scratch.resize(axes_.size() * sizeof(Located) / sizeof(double));
  Located* const located = reinterpret_cast<Located*>(workspace.scratch.data());
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    const Axis& axis = axes_[a];
    // Text has no share, so it may have the last slot itself.
    const int slots = axis.slots() + !axis.slides();
    for (int r = 0; r < x.count; ++r) {
      const TablePlace at(axis.place(x.dense[r * x.stride + axis.column()]), slots);
      located[a].slots[r] = at.slot, located[a].shares[r] = at.share;
    }
  }
  Block<double>& block = workspace.block;
  block.reset(x.count, layout().stride);
  finish(block);
  for (int r = 0; r <= x.count; ++r) block.start[r] = r * entries_;
  block.index.resize(x.count * entries_), block.value.resize(x.count * entries_);
  static constexpr Located kNowhere = {};
  for (const Reading& term : readings_) {
    const auto [a, b] = term.axes;
    const bool second = b >= 0 && axes_[b].slides();
    const auto write = axes_[a].slides()
                           ? (second ? write_entries<true, true> : write_entries<true, false>)
                           : (second ? write_entries<false, true> : write_entries<false, false>);
    write(located[a], b < 0 ? kNowhere : located[b], term.first, term.row_cells, x.count, entries_,
          &block.index[term.entry], &block.value[term.entry]);
  }
  return block.rows();
}

std::vector<int> AdditiveFeatures::owners(const Encoding&) const {
  std::vector<int> all;
  for (const AdditiveTerm& term : terms_)
    all.insert(all.end(), term.count(), term.pair() ? -1 : term.axes[0].column());
  return all;
}

Interval AdditiveFeatures::score_range(const Encoding&, const double* head,
                                       const ColumnBounds&) const {
  Interval total{head[layout().constant], head[layout().constant]};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const auto [least, most] =
        std::minmax_element(head + first(t), head + first(t) + terms_[t].cells());
    total.add(1, {*least, *most});
  }
  return total;
}

double AdditiveFeatures::largest_shift(const Encoding&, const double* head, const View& a,
                                       const View& b) const {
  const int column = a.dense[0].first;
  Interval total{0, 0};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const AdditiveTerm& term = terms_[t];
    for (int own = 0; own < count_of(term.axes); ++own) {
      const Axis& axis = term.axes[own];
      if (axis.column() != column) continue;
      const int step = own == 0 ? term.row_cells() : 1, across = own == 0 ? 1 : term.row_cells();
      Interval change{kInfinity, -kInfinity};
      for (int other = 0; other < term.cells() / axis.slots(); ++other) {
        const auto value = [&](const View& view) {
          const TablePlace at(axis.place(view.dense[0].second), axis.slots());
          const double* cell = head + first(t) + other * across + at.slot * step;
          return (1 - at.share) * cell[0] + at.share * cell[step];
        };
        change.include(value(a) - value(b));
      }
      total.add(1, change);
    }
  }
  return total.magnitude();
}

TermMap AdditiveFeatures::term_map(const Encoding&) const {
  TermMap map{{}, std::vector<int>(layout().width, -1), std::vector<double>(layout().width, 0.0)};
  for (int t = 0; t < count_of(terms_); ++t) {
    std::fill_n(&map.term_of[first(t)], terms_[t].cells(), t);
    map.columns.emplace_back();
    for (const Axis& axis : terms_[t].axes) map.columns[t].push_back(axis.column());
  }
  return map;
}

void AdditiveFeatures::describe(const Encoding& encoding, const double* head,
                                Description& out) const {
  out.effects.intercepts.push_back(head[layout().constant]);
  out.effects.terms.resize(terms_.size());
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const AdditiveTerm& term = terms_[t];
    Effect& effect = out.effects.terms[t];
    std::vector<int> slots[2] = {{}, {0}};
    effect.axes.clear();
    for (const Axis& axis : term.axes)
      effect.axes.push_back(
          describe_axis(axis, encoding.columns[axis.column()], slots[effect.axes.size()]));
    std::vector<double>& values = effect.values.emplace_back();
    for (int a : slots[0]) {
      for (int b : slots[1]) values.push_back(head[first(t) + a * term.row_cells() + b]);
    }
  }
}

}  // namespace dualfit::detail
