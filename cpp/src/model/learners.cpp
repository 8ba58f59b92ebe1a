#include "model/learners.hpp"

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

class NetworkLearner : public Learner {
 public:
  NetworkLearner(const NetworkShape& shape, Buffer<float> weights, bool intercept, double l2,
                 double unit, const Design& design, const std::vector<View>& views,
                 OutputScale output)
      : shape_(shape),
        backprop_(shape_, design, views, output),
        output_(output),
        intercept_(intercept),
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
                  });
  }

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
  Backprop<float> backprop_;
  OutputScale output_;
  bool intercept_;
  double l2_, unit_, steps_ = 0;
  std::vector<double> paces_;
  Buffer<float> weights_, first_, second_;
};

class HeadLearner : public Learner {
 public:
  HeadLearner(const FeatureRows& rows, std::vector<double> theta, double l2, double unit,
              double spread)
      : rows_(rows),
        width_(rows.width()),
        outputs_(count_of(theta) / width_),
        l2_(l2),
        unit_(unit),
        spread_(spread),
        theta_(std::move(theta)),
        first_(theta_.size(), 0.0),
        second_(first_),
        gradient_(first_) {
    for (double& weight : theta_) weight /= spread_;
  }

  void step(Team& team, const Batch& batch, double rate,
            const ScoreGradient& score_gradient) override {
    const std::vector<double> heads = rows_.heads(scaled().data(), outputs_);
    workspaces_.resize(team.size());
    team.sum(batch.chunks(), gradient_.size(), gradient_.data(),
             [&](std::size_t c, int worker, double* sum) {
               add_chunk(batch, static_cast<int>(c), worker, heads.data(), score_gradient, sum);
             });
    rows_.to_theta_gradients(gradient_.data(), outputs_, width_);
    for (int i = 0; i < count_of(theta_); ++i) {
      gradient_[i] = spread_ * (gradient_[i] + (penalised(i) ? l2_ * spread_ * theta_[i] : 0));
    }
    simd::kernels().dual.adam(adam_step<double>(kPace * rate, ++steps_, 0), theta_.size(),
                              gradient_.data(), theta_.data(), first_.data(), second_.data());
  }

  Snapshot snapshot() const override { return {rows_.features(), scaled(), 0}; }

  std::vector<double> parameters() const override { return theta_; }
  void set_parameters(const std::vector<double>& values) override { theta_ = values; }

  double penalty() const override {
    double sum = 0;
    for (int i = 0; i < count_of(theta_); ++i)
      sum += penalised(i) ? std::pow(spread_ * theta_[i], 2) : 0;
    return unit_ * l2_ / 2 * sum;
  }

 private:
  /// One layer has farther to go than a network's several, whose steps multiply.
  static constexpr double kPace = 3;

  struct alignas(128) Workspace {
    std::vector<FeatureWorkspace> features;
    std::vector<simd::Rows<double>> x;
    Buffer<double> scores, slopes;
  };

  bool penalised(int i) const { return i % width_ != rows_.features()->layout().constant; }

  std::vector<double> scaled() const {
    std::vector<double> theta = theta_;
    for (double& weight : theta) weight *= spread_;
    return theta;
  }

  void add_chunk(const Batch& batch, int c, int worker, const double* heads,
                 const ScoreGradient& score_gradient, double* sum) {
    Workspace& workspace = workspaces_[worker];
    std::size_t list[kChunkRows];
    const RowList rows = batch.chunk(c, list);
    workspace.features.resize(rows_.views());
    workspace.x.resize(rows_.views());
    workspace.scores.resize(rows_.views() * outputs_ * rows.count);
    workspace.slopes.resize(workspace.scores.size());
    for (int view = 0; view < rows_.views(); ++view) {
      workspace.x[view] =
          rows_.score(rows, view, workspace.features[view],
                      {heads, width_, outputs_, &workspace.scores[view * outputs_ * rows.count]});
    }
    score_gradient(c, worker, rows, workspace.scores.data(), workspace.slopes.data());
    for (int run = 0; run < rows_.views() * outputs_; ++run) {
      simd::kernels().scatter(workspace.x[run / outputs_], rows.count, nullptr, nullptr,
                              &workspace.slopes[run * rows.count], sum + run % outputs_ * width_,
                              0);
    }
  }

  const FeatureRows& rows_;
  int width_, outputs_;
  double l2_, unit_, spread_, steps_ = 0;
  std::vector<double> theta_, first_, second_, gradient_;  // in units of `spread_`
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<Learner> network_learner(const NetworkShape& shape, Buffer<float> weights,
                                         bool intercept, double l2, double unit,
                                         const Design& design, const std::vector<View>& views,
                                         OutputScale output) {
  return std::make_unique<NetworkLearner>(shape, std::move(weights), intercept, l2, unit, design,
                                          views, output);
}

std::unique_ptr<Learner> head_learner(const FeatureRows& rows, std::vector<double> theta, double l2,
                                      double unit, double spread) {
  return std::make_unique<HeadLearner>(rows, std::move(theta), l2, unit, spread);
}

}  // namespace dualfit::detail
