#include "model/head.hpp"

namespace dualfit::detail {
namespace {

class HeadLearner : public Learner {
 public:
  HeadLearner(const FeatureRows& rows, std::vector<double> theta, double l2, double unit,
              double spread)
      : rows_(rows),
        width_(rows.width()),
        outputs_(count_of(theta) / width_),
        l2_(l2),
        unit_(unit),
        scales_(theta.size(), spread),
        theta_(std::move(theta)),
        first_(theta_.size(), 0.0),
        second_(first_),
        gradient_(first_) {
    // Adam's steps have one size, and one that suits a wild column's ordinary cells is far too
    // long.
    const Encoding& encoding = rows.design().encoding();
    for (const WildColumn& wild : encoding.wild) {
      const int position = encoding.layout.positions[encoding.columns[wild.column].first];
      for (int k = 0; k < outputs_; ++k)
        scales_[k * width_ + position] *= wild.spread / wild.deviation;
    }
    for (int i = 0; i < count_of(theta_); ++i) theta_[i] /= scales_[i];
  }

  void step(Team& team, const Batch& batch, double rate,
            const ScoreGradient& score_gradient) override {
    const std::vector<double> heads = rows_.heads(scaled().data(), outputs_);
    workspaces_.resize(team.size());
    head_gradient_.assign(heads.size(), 0.0);
    team.sum(batch.chunks(), heads.size(), head_gradient_.data(),
             [&](std::size_t c, int worker, double* sum) {
               add_chunk(batch, static_cast<int>(c), worker, heads.data(), score_gradient, sum);
             });
    rows_.pull_back(head_gradient_.data(), outputs_, 1, 0, gradient_.data(), 0);
    for (int i = 0; i < count_of(theta_); ++i) {
      gradient_[i] =
          scales_[i] * (gradient_[i] + (penalised(i) ? l2_ * scales_[i] * theta_[i] : 0));
    }
    simd::kernels().dual.adam(adam_step<double>(kPace * rate, ++steps_, 0), theta_.size(),
                              gradient_.data(), theta_.data(), first_.data(), second_.data());
  }

  bool overfits() const override { return false; }
  Snapshot snapshot() const override { return {rows_.features(), scaled(), 0}; }

  std::vector<double> parameters() const override { return theta_; }
  void set_parameters(const std::vector<double>& values) override { theta_ = values; }

  double penalty() const override {
    double sum = 0;
    for (int i = 0; i < count_of(theta_); ++i)
      sum += penalised(i) ? std::pow(scales_[i] * theta_[i], 2) : 0;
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

  bool penalised(int i) const { return i % width_ != rows_.layout().constant; }

  std::vector<double> scaled() const {
    std::vector<double> theta = theta_;
    for (int i = 0; i < count_of(theta); ++i) theta[i] *= scales_[i];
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
      workspace.x[view] = rows_.score(
          rows, view, workspace.features[view],
          {heads, rows_.head_width(), outputs_, &workspace.scores[view * outputs_ * rows.count]});
    }
    score_gradient(c, worker, rows, workspace.scores.data(), workspace.slopes.data());
    for (int run = 0; run < rows_.views() * outputs_; ++run) {
      simd::kernels().scatter(workspace.x[run / outputs_], rows.count, nullptr, nullptr,
                              &workspace.slopes[run * rows.count],
                              sum + run % outputs_ * rows_.head_width(), 0);
    }
  }

  const FeatureRows& rows_;
  int width_, outputs_;
  double l2_, unit_, steps_ = 0;
  std::vector<double> scales_;
  std::vector<double> theta_, first_, second_, gradient_;  // in units of `scales_`
  std::vector<double> head_gradient_;
  std::vector<Workspace> workspaces_;
};

class TrainableHead : public Trainable {
 public:
  TrainableHead(Team& team, const TrainingSet& rows, std::shared_ptr<const Features> features,
                double l2, std::vector<double> start)
      : rows_(rows),
        features_(rows.design, rows.views, features, features->basis(team)),
        l2_(l2),
        start_(std::move(start)) {
    features_.remember(team);
  }

  const FeatureRows* fixed() const override { return &features_; }
  double row_cost() const override { return 4 * features_.row_length() * rows_.outputs(); }
  std::vector<double> head_l2(const Layout& features) const override {
    return std::vector<double>(features.width, l2_);
  }
  std::unique_ptr<Learner> learner(double unit) const override {
    return std::make_unique<HeadLearner>(features_, initial(), l2_ / unit, unit,
                                         rows_.output.scale);
  }

  std::vector<Parameter> parameters() const override {
    const Layout& layout = features_.layout();
    std::vector<Parameter> all;
    for (std::size_t k = 0; k < rows_.constant_scores.size(); ++k) {
      for (int position : layout.positions) all.push_back({k * layout.width + position, l2_});
      if (features_.features()->constant() != 0)
        all.push_back({k * layout.width + layout.constant, 0});
    }
    return all;
  }
  std::vector<double> initial() const override {
    if (!start_.empty()) return start_;
    const Layout& layout = features_.layout();
    std::vector<double> heads(rows_.constant_scores.size() * layout.width, 0.0);
    for (std::size_t k = 0; k < rows_.constant_scores.size(); ++k)
      heads[k * layout.width + layout.constant] = rows_.constant_scores[k];
    return heads;
  }
  std::vector<double> stored(const Snapshot& model) const override { return model.theta; }
  BatchGradient batch_gradient() const override { return nullptr; }

 private:
  TrainingSet rows_;
  FeatureRows features_;
  double l2_;
  std::vector<double> start_;
};

}  // namespace

std::unique_ptr<Trainable> trainable_head(Team& team, const TrainingSet& rows,
                                          std::shared_ptr<const Features> features, double l2,
                                          std::vector<double> start) {
  return std::make_unique<TrainableHead>(team, rows, std::move(features), l2, std::move(start));
}

}  // namespace dualfit::detail
