#include "evaluate/block_losses.hpp"

#include <utility>

namespace dualfit::detail {

Membership::Membership(const Plan& plan, std::size_t cells)
    : layers_(plan.losses.size()), views_(plan.views.size() + 1) {
  views_[0] = true;
  for (int m = 0; m < count_of(plan.means); ++m) {
    const Loss& loss = plan.losses[plan.means[m].loss];
    if (!plan.means[m].cells.empty()) views_[loss.view] = views_[loss.other_view] = true;
    auto& layers = layers_[plan.means[m].loss];
    for (int cell : plan.means[m].cells) {
      std::size_t depth = layers.size();
      while (depth > 0 && layers[depth - 1].mean_of[cell] < 0) --depth;
      if (depth == layers.size()) layers.push_back({std::vector<std::int32_t>(cells, -1), m});
      layers[depth].mean_of[cell] = m;
      if (layers[depth].sole != m) layers[depth].sole = -1;
    }
  }
  for (std::vector<Layer>& layers : layers_) {
    for (Layer& layer : layers)
      layer.full = std::count(layer.mean_of.begin(), layer.mean_of.end(), -1) == 0;
  }
}

std::vector<Stop> stops_at_singles(const Plan& plan) {
  std::vector<Stop> stops;
  for (const SingleRows& own : plan.singles) {
    for (int first = 0, all = count_of(own.means); first < all; first += kBlockRows)
      stops.push_back({{0, std::min(kBlockRows, all - first), &own.positions[first]},
                       own.loss,
                       &own.means[first]});
  }
  return stops;
}

void BlockLosses::start(RowList rows, int outputs, const Smoothing& smoothing, Order order,
                        const std::int32_t* own_means) {
  rows_ = rows, own_means_ = own_means;
  input_.count = rows.count;
  input_.outputs = outputs;
  input_.smoothing = smoothing;
  input_.order = order;
  cells_.resize(rows.count), targets_.resize(rows.count), weight.resize(rows.count);
  const int* const cell_of = partition_.cell_of.data();
  std::int32_t* __restrict const cells = cells_.data();
  for (int r = 0; r < rows.count; ++r) cells[r] = cell_of[rows[r]];
  sample_.read(rows, targets_.data(), weight.data());
  sharing_ = -1;
}

bool BlockLosses::evaluate(int index, const Loss& what, const BlockScores& at) {
  const int count = rows_.count, run = count * input_.outputs;
  const auto& layers = membership_.layers(index);
  row.resize((own_means_ ? 1 : layers.size()) * count + 1), mean.resize(row.size());
  int found = 0;
  stretches.clear();
  for (; own_means_ && found < count; ++found) row[found] = found, mean[found] = own_means_[found];
  if (own_means_) stretches.push_back({0, count, -1});
  for (const Membership::Layer& layer : layers) {
    if (own_means_) break;
    const int first = found;
    const std::int32_t *mean_of = layer.mean_of.data(), *cells = cells_.data();
    std::int32_t* __restrict rows = row.data(), * __restrict means = mean.data();
    if (layer.full) {
      for (int r = 0; r < count; ++r) rows[first + r] = r;
      for (int r = 0; r < count; ++r)
        means[first + r] = layer.sole < 0 ? mean_of[cells[r]] : layer.sole;
      found += count;
    }
    for (int r = 0; !layer.full && r < count; ++r) {
      const std::int32_t member = mean_of[cells[r]];
      rows[found] = r, means[found] = member;
      found += member >= 0;
    }
    if (found > first) stretches.push_back({first, found, layer.sole});
  }
  pairs = found;
  if (pairs == 0) return false;
  if (std::exchange(sharing_, what.sharing) != what.sharing) {
    sample_.read(rows_, targets_.data(), weight.data());
    for (int r = 0; sharing_ >= 0 && r < count; ++r)
      weight[r] *= partition_.sharings[sharing_].shares[rows_[r]];
  }

  input_.scores = at.scores + what.view * run;
  input_.other = at.scores + what.other_view * run;
  input_.start = at.start, input_.change = at.change;
  if (at.change) {
    input_.other_start = at.start + what.other_view * run;
    input_.other_change = at.change + what.other_view * run;
  }
  input_.targets = targets_.data();
  if (what.reference >= 0) {
    references_.resize(count);
    for (int r = 0; r < count; ++r)
      references_[r] = partition_.references[what.reference][rows_[r]];
    input_.targets = references_.data();
  }
  input_.auxiliary = what.auxiliary >= 0 ? at.auxiliaries[what.auxiliary] : 0;
  input_.auxiliary_change =
      what.auxiliary >= 0 && at.auxiliary_changes ? at.auxiliary_changes[what.auxiliary] : 0;
  what.evaluate(input_, loss);
  return true;
}

const double* BlockLosses::row_weights(const double* mean_weights) {
  combined_.assign(rows_.count, 0.0);
  for (int i = 0; i < pairs; ++i) combined_[row[i]] += mean_weights[mean[i]];
  for (int r = 0; r < rows_.count; ++r) combined_[r] *= weight[r];
  return combined_.data();
}

}  // namespace dualfit::detail
