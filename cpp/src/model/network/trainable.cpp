// A network in training: Adam's steps on all its layers, in float.
#include "base/text.hpp"
#include "model/network/backprop.hpp"
#include "model/network/monotone.hpp"

namespace dualfit::detail {
namespace {

class NetworkLearner : public Learner {
 public:
  NetworkLearner(const NetworkShape& shape, Buffer<float> weights, bool intercept, double l2,
                 double unit, const Design& design, const std::vector<View>& views,
                 OutputScale output, bool overfits, const WeightSigns& signs)
      : shape_(shape),
        signs_(signs),
        backprop_(shape_, design, views, output),
        output_(output),
        intercept_(intercept),
        overfits_(overfits),
        l2_(l2),
        unit_(unit),
        weights_(std::move(weights)),
        first_(shape.size(), 0.0F),
        second_(first_) {
    // Adam moves every weight about as far, so a unit moves in proportion to the size of its
    // input. Wide layers take shorter steps to make up for it.
    double energy = 0;
    for (double part : shape.input().energy) energy += part;
    for (int layer = 0; layer <= shape.layers(); ++layer) {
      const double size = layer == 0 ? energy : shape.units(layer - 1) / 4.0;
      paces_.push_back(std::min(1.0, std::sqrt(16 / size)));
    }
  }

  void step(Team& team, const Batch& batch, double rate,
            const ScoreGradient& score_gradient) override {
    if (rate == 0) return backprop_.run(team, weights_.data(), batch, score_gradient, nullptr);
    const simd::Adam<float> common = adam_step<float>(rate, ++steps_, l2_);
    backprop_.run(team, weights_.data(), batch, score_gradient,
                  [this, &common](int layer, std::size_t place, std::size_t count, bool penalised,
                                  float* gradient) {
                    simd::Adam<float> adam = common;
                    const bool frozen = place == shape_.intercepts_at() && !intercept_;
                    adam.rate *= frozen ? 0 : static_cast<float>(paces_[layer]);
                    if (!penalised) adam.l2 = 0;
                    simd::kernels().single.adam(adam, count, gradient, weights_.data() + place,
                                                first_.data() + place, second_.data() + place);
                    signs_.clip(weights_.data(), place, count);
                  });
  }

  bool overfits() const override { return overfits_; }

  Snapshot snapshot() const override {
    const auto features = std::make_shared<NetworkFeatures>(shape_, weights_, intercept_);
    const Layout& layout = features->layout();
    std::vector<double> theta(shape_.outputs() * layout.width, 0.0);
    for (int k = 0; k < shape_.outputs(); ++k) {
      double* head = &theta[k * layout.width];
      for (int unit = 0; unit < layout.constant; ++unit) {
        head[unit] = output_.scale * static_cast<double>(weights_[shape_.head_weight_at(k, unit)]);
      }
      head[layout.constant] =
          output_.center +
          output_.scale * static_cast<double>(weights_[shape_.intercepts_at() + k]);
    }
    return {features, std::move(theta), unit_ * l2_ / 2 * squared_norm(shape_, weights_)};
  }

  std::vector<double> parameters() const override { return {weights_.begin(), weights_.end()}; }
  void set_parameters(const std::vector<double>& values) override {
    for (std::size_t i = 0; i < values.size(); ++i) weights_[i] = static_cast<float>(values[i]);
  }

  double penalty() const override {
    double sum = squared_norm(shape_, weights_);
    for (std::size_t i = shape_.head_at(0); i < shape_.intercepts_at(); ++i) {
      sum += std::pow(static_cast<double>(weights_[i]), 2);
    }
    return unit_ * l2_ / 2 * sum;
  }

 private:
  NetworkShape shape_;
  const WeightSigns& signs_;
  Backprop<float> backprop_;
  OutputScale output_;
  bool intercept_, overfits_;
  double l2_, unit_, steps_ = 0;
  std::vector<double> paces_;
  Buffer<float> weights_, first_, second_;
};

class TrainableNetwork : public Trainable {
 public:
  TrainableNetwork(const MLP& settings, const TrainingSet& rows)
      : rows_(rows),
        shape_(settings, rows.design.encoding().layout, rows.outputs()),
        intercept_(settings.fit_intercept),
        learnt_inputs_(settings.inputs == "auto"),
        l2_(*settings.l2 * (rows.regression() ? rows.unit : 1)) {
    const double needed = kBytesPerWeight * static_cast<double>(shape_.size());
    if (needed > memory_limit()) {
      fail("This network would need about ", bytes_text(needed), " of memory, and there is ",
           bytes_text(memory_limit()), ". Make hidden smaller.");
    }
    signs_.emplace(shape_, rows.design.encoding(),
                   ShapeLimit::all(rows.specification.constraints, rows.specification.task));
  }

  const FeatureRows* fixed() const override { return nullptr; }
  double row_cost() const override { return shape_.cost(rows_.design.row_length()); }
  std::vector<double> head_l2(const Layout& features) const override {
    return std::vector<double>(features.width, l2_ / (rows_.output.scale * rows_.output.scale));
  }
  std::unique_ptr<Learner> learner(double unit) const override {
    return std::make_unique<NetworkLearner>(shape_, first_weights(), intercept_, l2_ / unit, unit,
                                            rows_.design, rows_.views, rows_.output, learnt_inputs_,
                                            *signs_);
  }

  std::vector<Parameter> parameters() const override { return shape_.parameters(intercept_, l2_); }
  std::vector<double> initial() const override {
    const Buffer<float> weights = first_weights();
    return {weights.begin(), weights.end()};
  }
  std::vector<double> stored(const Snapshot& model) const override {
    const auto& features = static_cast<const NetworkFeatures&>(*model.features);
    const Layout& layout = features.layout();
    std::vector<double> all(features.weights().begin(), features.weights().end());
    for (int k = 0; k < rows_.outputs(); ++k) {
      const double* head = &model.theta[k * layout.width];
      for (int unit = 0; unit < layout.constant; ++unit)
        all[shape_.head_weight_at(k, unit)] = head[unit] / rows_.output.scale;
      all[shape_.intercepts_at() + k] =
          (head[layout.constant] - rows_.output.center) / rows_.output.scale;
    }
    return all;
  }
  BatchGradient batch_gradient() const override {
    return [backprop = std::make_shared<Backprop<double>>(shape_, rows_.design, rows_.views,
                                                          rows_.output)](
               Team& team, const double* point, const Batch& batch, const ScoreGradient& slopes,
               double* sum) {
      backprop->run(team, point, batch, slopes,
                    [sum](int, std::size_t place, std::size_t count, bool, double* part) {
                      for (std::size_t i = 0; i < count; ++i)
                        sum[place + i] += std::exchange(part[i], 0);
                    });
    };
  }

 private:
  static constexpr double kBytesPerWeight = 24;  // with Adam's state, a gradient and snapshots

  Buffer<float> first_weights() const {
    Buffer<float> weights = initial_weights(shape_, rows_.specification.seed);
    for (int k = 0; k < rows_.outputs(); ++k) {
      weights[shape_.intercepts_at() + k] =
          static_cast<float>(rows_.constant_scores[k] - rows_.output.center);
    }
    signs_->reflect(weights);
    return weights;
  }

  TrainingSet rows_;
  NetworkShape shape_;
  std::optional<WeightSigns> signs_;
  bool intercept_, learnt_inputs_;
  double l2_;  // a regressor's scales with the objective, so the target's units play no part
};

}  // namespace

std::unique_ptr<Trainable> trainable_network(const MLP& settings, const TrainingSet& rows) {
  return std::make_unique<TrainableNetwork>(settings, rows);
}

}  // namespace dualfit::detail
