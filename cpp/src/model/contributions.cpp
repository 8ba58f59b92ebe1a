#include "model/contributions.hpp"

#include "base/text.hpp"

namespace dualfit::detail {

TermMap terms_or_refuse(const Predictor& model) {
  TermMap map = model.features->term_map(*model.encoding);
  if (map.columns.empty())
    fail("Only the score of a Linear or an Additive model is a sum of terms. Fit one of those.");
  return map;
}

Contributions::Contributions(const Predictor& model, const Design& design)
    : model_(model), design_(design), map_(terms_or_refuse(model)) {}

double* Contributions::by_term(RowList rows, Workspace& workspace) const {
  const simd::Rows<double> x = model_.features->compute(design_, rows, nullptr, workspace.features);
  const Layout& layout = model_.features->layout();
  const std::size_t n = x.count;
  workspace.values.assign(n * terms() * model_.outputs(), 0.0);
  for (int k = 0; k < model_.outputs(); ++k) {
    const double* const head = model_.heads.data() + k * layout.width;
    double* const out = workspace.values.data() + k * n * terms();
    for (int at = 0; at < layout.constant; ++at) {
      double* __restrict const run = out + map_.term_of[at] * n;
      const double weight = head[at], origin = map_.origin[at];
      for (std::size_t r = 0; r < n; ++r) run[r] += weight * (x.dense[r * x.stride + at] - origin);
    }
    for (std::size_t r = 0; r < n; ++r) {
      for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
        const int at = x.sparse.index[e];
        out[map_.term_of[at] * n + r] += head[at] * x.sparse.value[e];
      }
    }
  }
  return workspace.values.data();
}

const double* Contributions::by_column(RowList rows, Workspace& workspace) const {
  double* const values = by_term(rows, workspace);
  const std::size_t n = rows.count;
  // Each column has the term of its own number, and the pairs follow.
  for (int t = count_of(model_.encoding->columns); t < terms(); ++t) {
    for (int column : map_.columns[t]) {
      for (std::size_t r = 0; r < n; ++r) values[column * n + r] += values[t * n + r] / 2;
    }
  }
  return values;
}

}  // namespace dualfit::detail
