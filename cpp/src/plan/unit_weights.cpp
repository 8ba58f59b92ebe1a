#include "plan/unit_weights.hpp"

#include <map>

#include "base/random.hpp"
#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Gives the entries means that the objective does not use, and lists them.
std::vector<int> separate_means(Plan& plan) {
  std::vector<bool> in_objective(plan.means.size(), false);
  const auto mark = [&](const Term& term) { in_objective[term.index] = true; };
  each_mean(plan.objective, mark);
  if (plan.guide) each_mean(*plan.guide, mark);
  std::map<int, int> replacements;
  std::vector<int> means;
  for (Entry& entry : plan.entries) {
    each_mean(entry, [&](Term& term) {
      const auto [place, fresh] = replacements.try_emplace(term.index, term.index);
      if (fresh && in_objective[term.index]) {
        place->second = count_of(plan.means);
        plan.means.push_back(Mean(plan.means[term.index]));
      }
      if (fresh) means.push_back(place->second);
      term.index = place->second;
    });
  }
  for (int m = 0; m < count_of(in_objective); ++m) {
    if (!in_objective[m] && !replacements.count(m)) means.push_back(m);  // a monitor may yet use it
  }
  return means;
}

/// Sets of cells that do not overlap, so that a row needs only one share for all of them.
struct Layer {
  std::vector<int> set_of;              // each cell's, or -1
  std::vector<std::vector<int>> means;  // of each set
};

std::vector<Layer> layers_of(const Plan& plan, const std::vector<int>& means, std::size_t cells) {
  std::map<std::vector<int>, std::vector<int>> by_cells;
  for (int m : means) by_cells[plan.means[m].cells].push_back(m);
  std::vector<Layer> layers;
  for (const auto& same : by_cells) {
    const std::vector<int>& set = same.first;
    auto layer = std::find_if(layers.begin(), layers.end(), [&set](const Layer& l) {
      return std::all_of(set.begin(), set.end(), [&l](int cell) { return l.set_of[cell] < 0; });
    });
    if (layer == layers.end()) layer = layers.insert(layer, {std::vector<int>(cells, -1), {}});
    for (int cell : set) layer->set_of[cell] = count_of(layer->means);
    layer->means.push_back(same.second);
  }
  return layers;
}

/// Finds each row's share, and the weight and the number of units behind each of the layer's means.
Sharing share_out(const Sample& sample, const Partition& partition, Buffer<Key> keys,
                  const Layer& layer, Plan& plan) {
  const auto set_of = [&](std::size_t i) { return layer.set_of[partition.cell_of[i]]; };
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = mix(keys[i], set_of(i) + 1);
  Sharing sharing{Units(sample, keys), Buffer<double>(keys.size())};
  const Units& units = sharing.units;
  std::vector<double> rows(units.count(), 0.0), weights = rows;
  for (std::size_t i = 0; i < keys.size(); ++i)
    ++rows[units.of(i)], weights[units.of(i)] += sample.weight(i);
  units.pool(rows), units.pool(weights);

  std::vector<double> set_units(layer.means.size(), 0.0), set_weights = set_units;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const int unit = units.of(i), set = set_of(i);
    sharing.shares[i] = 1 / rows[unit];
    if (set >= 0 && units.leads(i))
      ++set_units[set], set_weights[set] += weights[unit] / rows[unit];
  }
  sample.peers().sum(set_units), sample.peers().sum(set_weights);
  for (std::size_t set = 0; set < layer.means.size(); ++set) {
    for (int m : layer.means[set]) {
      plan.means[m].rows = static_cast<std::size_t>(set_units[set]);
      plan.means[m].weight = set_weights[set];
    }
  }
  return sharing;
}

/// Gives the layer's means losses of their own, which carry the sharing.
void use_sharing(const Layer& layer, int sharing, Plan& plan) {
  std::map<int, int> replacements;
  for (const std::vector<int>& means : layer.means) {
    for (int m : means) {
      int& loss = plan.means[m].loss;
      const auto [place, fresh] = replacements.try_emplace(loss, count_of(plan.losses));
      if (fresh) plan.losses.emplace_back(Loss(plan.losses[loss])).sharing = sharing;
      loss = place->second;
    }
  }
}

}  // namespace

void weigh_units(const Sample& sample, Partition& partition, Plan& plan) {
  const std::optional<Buffer<Key>> keys = unit_keys(sample);
  if (!keys || plan.entries.empty()) return;
  partition.units = Units(sample, *keys).total();
  for (const Layer& layer : layers_of(plan, separate_means(plan), partition.cells.rows.size())) {
    use_sharing(layer, count_of(partition.sharings), plan);
    partition.sharings.push_back(share_out(sample, partition, *keys, layer, plan));
  }
  for (Entry& entry : plan.entries) {
    each_mean(entry, [&](const Term& term) {
      entry.line.rows = std::min(entry.line.rows, plan.means[term.index].rows);
    });
  }
  lower(plan);
  plan.notes.push_back(concat(
      sample.data().unit == kCopiesColumn ? "Equal rows are evidently copies here, and count once. "
                                          : "",
      "The ", sample.all().size(), " rows form ", partition.units,
      " units. In a requirement each unit weighs the same, and a line's rows count units."));
}

}  // namespace dualfit::detail
