// The network family: its settings, and its part of the model file.
#include "base/text.hpp"
#include "model/curves/inputs.hpp"
#include "model/network/network.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostUnits = 1 << 16;
/// A sigmoid's slope is a quarter of the others', so it needs larger weights to do as much.
constexpr double kPriorPrecision = 10, kSigmoidPriorPrecision = 1;

struct PlainLayer {
  std::vector<float> weights;  ///< a row for each unit
  std::vector<float> biases;
};

void transfer(Archive& a, PlainLayer& x) {
  a.record([&] {
    a.field("weights", x.weights);
    a.field("biases", x.biases);
  });
}

/// Calls visit(plain number, its place among the network's weights) for all the hidden layers.
template <class Layers, class Visit>
void each_weight(const NetworkShape& shape, Layers& layers, const Visit& visit) {
  const std::vector<Parameter> parameters = shape.parameters(false);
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
    require(all_finite(layers[layer].weights, units * inputs) &&
                all_finite(layers[layer].biases, units),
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

class NetworkFamily : public Family {
 public:
  explicit NetworkFamily(MLP settings) : settings_(std::move(settings)) {}

  const char* name() const override { return "mlp"; }
  Architecture settings() const override { return settings_; }
  void transfer_settings(Archive& a) override {
    a.field("hidden", settings_.hidden);
    a.field("activation", settings_.activation);
    a.field("l2", settings_.l2);
    a.optional("fit_intercept", settings_.fit_intercept, true);
    transfer_inputs(a, settings_.inputs);
  }
  void check() const override {
    check_l2(settings_.l2);
    check_inputs(settings_.inputs);
    if (settings_.hidden.empty() || settings_.hidden.size() > 4) {
      fail("hidden must list one to four layers, got ", settings_.hidden.size(), ".");
    }
    for (int units : settings_.hidden) {
      if (units < 1 || units > kMostUnits) {
        fail("Each layer in hidden needs from 1 to ", kMostUnits, " units, got ", units, ".");
      }
    }
    const std::vector<std::string> names = {"relu", "sigmoid", "tanh"};
    if (std::find(names.begin(), names.end(), settings_.activation) == names.end()) {
      fail("There is no activation ", quote(settings_.activation), ". ",
           suggest(settings_.activation, names));
    }
  }
  bool intercept() const override { return settings_.fit_intercept; }
  bool holds(const ShapeLimit& shape) const override { return shape.monotone(); }
  bool single_precision() const override { return true; }

  double preparation_cost() const override { return settings_.inputs == "auto" ? kCurvesCost : 0; }
  Encoding encode(Team& team, const Sample& sample, const Specification& specification,
                  std::vector<std::string>& warnings) override {
    EncodingRules rules = encoding_rules(specification);
    rules.spare_zeros = true;
    return learn_inputs(team, sample, specification, learn_encoding(team, sample, rules, warnings),
                        InputUse::network, settings_.inputs);
  }
  std::unique_ptr<Trainable> prepare(Team&, const TrainingSet& rows) override {
    const bool sigmoid = settings_.activation == "sigmoid";
    settings_.l2 =
        settings_.l2.value_or(rows.l2_of_prior(sigmoid ? kSigmoidPriorPrecision : kPriorPrecision));
    return trainable_network(settings_, rows);
  }

  std::shared_ptr<const Features> read(Archive& a, Encoding& encoding, int outputs,
                                       std::size_t head_size) const override {
    std::vector<PlainLayer> layers;
    a.field("layers", layers);
    require(settings_.l2 && layers.size() == settings_.hidden.size(),
            "a model has the parts of its kind");
    require(head_size == static_cast<std::size_t>(settings_.hidden.back()),
            "each output has a weight for each input");
    return network_from(settings_, encoding.layout, outputs, layers);
  }

 private:
  MLP settings_;
};

}  // namespace

void NetworkFeatures::write(Archive& a, const Encoding&) const {
  std::vector<PlainLayer> layers = plain_layers(*this);
  a.field("layers", layers);
}

template <>
std::unique_ptr<Family> make_family(MLP settings) {
  return std::make_unique<NetworkFamily>(std::move(settings));
}

}  // namespace dualfit::detail
