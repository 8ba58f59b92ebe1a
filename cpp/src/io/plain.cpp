#include "io/plain.hpp"

#include <cmath>
#include <unordered_set>

#include "base/text.hpp"
#include "data/layout.hpp"
#include "model/kernel.hpp"
#include "model/network.hpp"

namespace dualfit::detail {
namespace {

void require(bool holds, const char* what) {
  if (!holds) fail("It breaks the rule that ", what, ".");
}

template <class T>
bool finite(const std::vector<T>& values, std::size_t count) {
  return values.size() == count &&
         std::all_of(values.begin(), values.end(), [](T value) { return std::isfinite(value); });
}

bool distinct(const std::vector<std::string>& names) {
  return std::unordered_set<std::string_view>(names.begin(), names.end()).size() == names.size();
}

PlainEncoding plain_encoding(const Encoding& encoding) {
  PlainEncoding plain;
  for (const EncodedColumn& column : encoding.columns) {
    plain.names.push_back(column.name);
    plain.levels.push_back(column.text ? std::optional(column.levels) : std::nullopt);
    plain.missing_feature.push_back(column.missing_feature);
    plain.fill.push_back(column.fill);
  }
  plain.center = encoding.center;
  plain.factor = encoding.factor;
  for (int position : encoding.layout.positions) {
    plain.mean_square.push_back(encoding.layout.energy[position]);
    plain.dense.push_back(position < encoding.layout.stride);
  }
  return plain;
}

Encoding encoding_from(const PlainEncoding& plain) {
  const std::size_t columns = plain.names.size(), features = plain.center.size();
  require(columns > 0 && plain.levels.size() == columns && plain.fill.size() == columns &&
              plain.missing_feature.size() == columns && distinct(plain.names),
          "each column is described once");
  require(features < (1U << 30) && finite(plain.center, features) &&
              finite(plain.factor, features) && plain.mean_square.size() == features &&
              plain.dense.size() == features,
          "each feature has a finite scale");
  Encoding encoding;
  std::size_t f = 0;
  for (std::size_t c = 0; c < columns; ++c) {
    EncodedColumn& column = encoding.columns.emplace_back();
    column.name = plain.names[c];
    column.text = plain.levels[c].has_value();
    if (column.text) column.levels = *plain.levels[c];
    column.missing_feature = plain.missing_feature[c] != 0;
    column.fill = plain.fill[c];
    column.first = static_cast<int>(f);
    require(column.features() > 0 && f + column.features() <= features && distinct(column.levels) &&
                !std::isinf(column.fill),
            "each column has its features");
    for (int i = 0; i < column.features(); ++i, ++f) {
      const bool indicator = column.text || i > 0;
      require(plain.center[f] == 0 || (plain.dense[f] && !indicator),
              "only dense numbers are centred");
      require(plain.factor[f] == 1 || !indicator, "indicators are not scaled");
    }
  }
  require(f == features, "each feature has its column");
  encoding.center = plain.center;
  encoding.factor = plain.factor;
  encoding.layout = lay_out({plain.dense.begin(), plain.dense.end()}, plain.mean_square);
  return encoding;
}

/// Calls visit(plain number, its place among the network's weights) for all the hidden layers.
template <class Layers, class Visit>
void each_weight(const NetworkShape& shape, Layers& layers, const Visit& visit) {
  const std::vector<NetworkShape::Parameter> parameters = shape.parameters(false);
  auto next = parameters.begin();
  for (auto& layer : layers) {
    const std::size_t units = layer.biases.size(), inputs = layer.weights.size() / units;
    for (std::size_t unit = 0; unit < units; ++unit) {
      for (std::size_t i = 0; i < inputs; ++i)
        visit(layer.weights[unit * inputs + i], next++->place);
      visit(layer.biases[unit], next++->place);
    }
  }
}

std::vector<PlainLayer> plain_layers(const NetworkFeatures& network) {
  std::vector<PlainLayer> layers;
  std::size_t inputs = network.shape().input().positions.size();
  for (int layer = 0; layer < network.shape().layers(); ++layer) {
    const std::size_t units = network.shape().units(layer);
    layers.push_back({std::vector<float>(units * inputs), std::vector<float>(units)});
    inputs = units;
  }
  each_weight(network.shape(), layers,
              [&](float& number, std::size_t place) { number = network.weights()[place]; });
  return layers;
}

std::shared_ptr<const Features> network_from(const MLP& settings, const Layout& input, int outputs,
                                             const std::vector<PlainLayer>& layers) {
  std::size_t inputs = input.positions.size();
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    const std::size_t units = settings.hidden[layer];
    require(finite(layers[layer].weights, units * inputs) && finite(layers[layer].biases, units),
            "each unit has a finite weight for each input, and a bias");
    inputs = units;
  }
  NetworkShape shape(settings, input, outputs);
  Buffer<float> weights;
  weights.assign(shape.size(), 0.0F);
  each_weight(shape, layers, [&](float number, std::size_t place) { weights[place] = number; });
  return std::make_shared<NetworkFeatures>(std::move(shape), std::move(weights),
                                           settings.fit_intercept);
}

PlainLandmarks plain_landmarks(const simd::Rows<double>& rows, const Layout& input) {
  std::vector<std::uint32_t> feature_at(input.width);
  for (std::uint32_t f = 0; f < input.positions.size(); ++f) feature_at[input.positions[f]] = f;
  PlainLandmarks plain{{0}, {}, {}};
  for (std::ptrdiff_t r = 0; r < rows.count; ++r) {
    std::vector<std::pair<std::uint32_t, double>> entries;
    for (int p = 0; p < input.constant; ++p)
      entries.emplace_back(feature_at[p], rows.dense[r * rows.stride + p]);
    for (int e = rows.sparse.start[r]; e < rows.sparse.start[r + 1]; ++e)
      entries.emplace_back(feature_at[rows.sparse.index[e]], rows.sparse.value[e]);
    std::sort(entries.begin(), entries.end());
    for (const auto& [feature, value] : entries) {
      plain.features.push_back(feature);
      plain.values.push_back(value);
    }
    plain.starts.push_back(static_cast<std::uint32_t>(plain.values.size()));
  }
  return plain;
}

std::shared_ptr<const Features> kernel_from(const Kernel& settings, const Layout& input,
                                            const PlainLandmarks& plain) {
  const std::size_t rank = plain.starts.size() - 1, entries = plain.features.size();
  require(rank <= static_cast<std::size_t>(settings.rank) && entries < (1U << 31) &&
              plain.starts[0] == 0 && std::is_sorted(plain.starts.begin(), plain.starts.end()) &&
              plain.starts[rank] == entries && finite(plain.values, entries) &&
              entries >= rank * input.constant,
          "the landmarks are finite, and list every dense feature");
  // Landmarks are dense in memory, so a small file can describe a very large model.
  if (const double needed = 8.0 * static_cast<double>(rank) * input.width;
      needed > memory_limit()) {
    fail("Its landmarks would need about ", bytes_text(needed), " of memory, and there is ",
         bytes_text(memory_limit()), ".");
  }
  Block<double> block;
  block.reset(static_cast<int>(rank), input.stride);
  std::fill(block.dense.begin(), block.dense.end(), 0.0);
  for (int r = 0; r < block.count; block.close(r++)) {
    block.row(r)[input.constant] = 1;
    for (std::size_t e = plain.starts[r]; e < plain.starts[r + 1]; ++e) {
      const std::uint32_t feature = plain.features[e];
      require(feature < input.positions.size() &&
                  (e == plain.starts[r] || feature > plain.features[e - 1]),
              "a landmark lists its features in order");
      const int position = input.positions[feature];
      if (position < input.stride) {
        block.row(r)[position] = plain.values[e];
      } else {
        block.push(position, plain.values[e]);
      }
    }
  }
  return std::make_shared<KernelFeatures>(settings, input, std::move(block));
}

}  // namespace

PlainModel to_plain(const Predictor& predictor) {
  PlainModel plain;
  plain.encoding = plain_encoding(*predictor.encoding);
  const Features& features = *predictor.features;
  if (const auto* network = dynamic_cast<const NetworkFeatures*>(&features))
    plain.layers = plain_layers(*network);
  if (const auto* kernel = dynamic_cast<const KernelFeatures*>(&features))
    plain.landmarks = plain_landmarks(kernel->landmarks().rows(), predictor.encoding->layout);
  const Layout& layout = features.layout();
  for (std::ptrdiff_t k = 0; k < predictor.outputs(); ++k) {
    const double* head = &predictor.heads[k * layout.width];
    for (int position : layout.positions) plain.head.push_back(head[position]);
    plain.intercepts.push_back(features.constant() != 0 ? head[layout.constant] : 0);
  }
  return plain;
}

Predictor from_plain(const Task& task, const Architecture& architecture, const PlainModel& plain) {
  const auto* linear = std::get_if<Linear>(&architecture);
  const auto* kernel = std::get_if<Kernel>(&architecture);
  const auto* network = std::get_if<MLP>(&architecture);
  if (kernel) check(*kernel);
  if (network) check(*network);
  require(task.classes.size() != 1 && task.positive < count_of(task.classes),
          "a classifier has two classes or more, the positive one among them");
  require(plain.layers.size() == (network ? network->hidden.size() : 0) &&
              plain.landmarks.has_value() == (kernel != nullptr) && (!network || network->l2) &&
              (!kernel || (kernel->gamma && kernel->l2 && plain.landmarks->starts.size() > 1)),
          "a model has the parts of its kind");

  const auto encoding = std::make_shared<Encoding>(encoding_from(plain.encoding));
  encoding->constant = !linear || linear->fit_intercept;
  const std::size_t outputs = outputs_of(task);
  const std::size_t inputs = network  ? static_cast<std::size_t>(network->hidden.back())
                             : kernel ? plain.landmarks->starts.size() - 1
                                      : encoding->center.size();
  require(finite(plain.head, outputs * inputs) && finite(plain.intercepts, outputs),
          "each output has a finite weight for each input, and an intercept");

  Predictor predictor;
  predictor.task = task;
  predictor.architecture = architecture;
  predictor.encoding = encoding;
  predictor.features =
      network  ? network_from(*network, encoding->layout, outputs_of(task), plain.layers)
      : kernel ? kernel_from(*kernel, encoding->layout, *plain.landmarks)
               : std::make_shared<LinearFeatures>(*encoding);
  const Layout& layout = predictor.features->layout();
  predictor.heads.assign(outputs * layout.width, 0.0);
  for (std::size_t k = 0; k < outputs; ++k) {
    double* head = &predictor.heads[k * layout.width];
    for (std::size_t i = 0; i < inputs; ++i) head[layout.positions[i]] = plain.head[k * inputs + i];
    head[layout.constant] = plain.intercepts[k];
    require(predictor.features->constant() != 0 || plain.intercepts[k] == 0,
            "a model without intercepts has none");
  }
  return predictor;
}

}  // namespace dualfit::detail
