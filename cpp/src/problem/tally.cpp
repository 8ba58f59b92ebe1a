#include "problem/tally.hpp"

namespace dualfit::detail {

Membership::Membership(const Plan& plan, std::size_t cells) : layers_(plan.losses.size()) {
  for (int m = 0; m < count_of(plan.means); ++m) {
    auto& layers = layers_[plan.means[m].loss];
    for (int cell : plan.means[m].cells) {
      std::size_t depth = layers.size();
      while (depth > 0 && layers[depth - 1][cell] < 0) --depth;
      if (depth == layers.size()) layers.emplace_back(cells, -1);
      layers[depth][cell] = m;
    }
  }
}

void Tally::start(RowList rows, int outputs, const Smoothing& smoothing, Order order) {
  rows_ = rows;
  input_.count = rows.count;
  input_.outputs = outputs;
  input_.smoothing = smoothing;
  input_.order = order;
  cells_.resize(rows.count), targets_.resize(rows.count), weight.resize(rows.count);
  for (int r = 0; r < rows.count; ++r) {
    cells_[r] = partition_.cell_of[rows[r]];
    targets_[r] = sample_.target(rows[r]);
    weight[r] = sample_.weight(rows[r]);
  }
}

bool Tally::evaluate(int index, const Loss& what, const BlockScores& at) {
  const int count = rows_.count, run = count * input_.outputs;
  const auto& layers = membership_.layers(index);
  row.resize(layers.size() * count + 1), mean.resize(row.size());
  int found = 0;
  for (const std::vector<std::int32_t>& layer : layers) {
    for (int r = 0; r < count; ++r) {
      const std::int32_t member = layer[cells_[r]];
      row[found] = r, mean[found] = member;
      found += member >= 0;
    }
  }
  pairs = found;
  if (pairs == 0) return false;

  input_.scores = at.scores + what.view * run;
  input_.other = at.scores + what.other_view * run;
  input_.start = at.start, input_.change = at.change;
  input_.targets = targets_.data();
  if (what.reference >= 0) {
    references_.resize(count);
    for (int r = 0; r < count; ++r)
      references_[r] = partition_.references[what.reference][rows_[r]];
    input_.targets = references_.data();
  }
  input_.level = what.level >= 0 ? at.levels[what.level] : 0;
  input_.level_change = what.level >= 0 && at.level_changes ? at.level_changes[what.level] : 0;
  what.evaluate(input_, loss);
  return true;
}

const double* Tally::row_weights(const double* mean_weights) {
  combined_.assign(rows_.count, 0.0);
  for (int i = 0; i < pairs; ++i) combined_[row[i]] += mean_weights[mean[i]];
  for (int r = 0; r < rows_.count; ++r) combined_[r] *= weight[r];
  return combined_.data();
}

}  // namespace dualfit::detail
