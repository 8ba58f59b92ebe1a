#include "train/certify.hpp"

#include <cmath>

#include "base/text.hpp"
#include "certify/certifier.hpp"
#include "certify/declared.hpp"
#include "certify/overlap.hpp"
#include "data/conform.hpp"
#include "model/record.hpp"
#include "train/verdict.hpp"

namespace dualfit {

using namespace detail;

namespace {

/// What training knew of each constraint, wherever it limited the same measure.
std::vector<TrainingLine> trained_lines(const Model& model,
                                        const std::vector<Constraint>& constraints) {
  std::map<std::string, std::size_t> places;
  const std::vector<Constraint>& own = model.specification().constraints;
  for (std::size_t i = 0; i < own.size(); ++i) places.emplace(to_string(own[i].measure), i);
  std::vector<TrainingLine> lines;
  for (std::size_t i = 0; i < constraints.size(); ++i) {
    const auto place = places.find(to_string(constraints[i].measure));
    if (place == places.end()) continue;
    for (const TrainingLine& line : ModelAccess::predictor(model).training.lines) {
      if (line.constraint == place->second) lines.emplace_back(line).constraint = i;
    }
  }
  return lines;
}

/// The largest of size(head) over the differences between a classifier's scores.
template <class Size>
double largest_logit(const Predictor& model, const Size& size) {
  if (model.outputs() == 1) return size(model.heads);
  const std::size_t width = model.features->layout().width;
  std::vector<double> head(width);
  double largest = 0;
  for (std::size_t a = 0; a < model.heads.size(); a += width) {
    for (std::size_t b = 0; b < a; b += width) {
      for (std::size_t i = 0; i < width; ++i) head[i] = model.heads[a + i] - model.heads[b + i];
      largest = std::max(largest, size(head));
    }
  }
  return largest;
}

}  // namespace

ScoreSource detail::scores_of(const Predictor& model, const Design& design,
                              const std::vector<View>& views, const CertifyOptions& options) {
  const auto read = [&, workspace = FeatureWorkspace()](RowList rows, double* scores) mutable {
    const int width = model.features->layout().width, run = rows.count * model.outputs();
    for (int v = 0; v <= count_of(views); ++v, scores += run) {
      model.features->score(design, rows, v > 0 ? &views[v - 1] : nullptr, workspace,
                            {model.heads.data(), width, model.outputs(), scores});
      for (int i = 0; i < run; ++i) {
        if (!std::isfinite(scores[i])) refuse_overflow(design.sample().row(rows[i % rows.count]));
        if (const auto& to = options.y_range)
          scores[i] = std::clamp(scores[i], to->first, to->second);
      }
    }
  };
  const auto range_of = [&](const std::vector<double>& head) {
    return model.features->score_range(*model.encoding, head.data(), options.x_bounds);
  };
  const auto range = [&model, range_of]() -> Interval {
    if (model.outputs() == 1) return range_of(model.heads);
    const double size =
        largest_logit(model, [&](auto& head) { return range_of(head).magnitude(); });
    return {-size, size};
  };
  const auto shift = [&model, &views, range_of](int a, int b) {
    return largest_logit(model, [&](const std::vector<double>& head) {
      const Interval own = range_of(head);
      return std::min(
          model.features->largest_shift(*model.encoding, head.data(), views[a - 1], views[b - 1]),
          own.upper - own.lower);
    });
  };
  return {design.sample(), model.task, model.outputs(), read, range, shift};
}

Model detail::model_of(const Setup& setup, const Outcome& outcome) {
  const Model bare = setup.model(outcome.model);
  auto predictor = std::make_shared<Predictor>(ModelAccess::predictor(bare));
  predictor->training = {setup.sample.all().labeled(), take_probes(*setup.design),
                         training_lines(setup.planned->plan,
                                        outcome.iterate.point.data() + outcome.model.theta.size())};
  return ModelAccess::make(std::move(predictor), ModelAccess::record(bare));
}

Certificate detail::certify(const Model& model, const Dataset& data,
                            const std::vector<Constraint>& constraints,
                            const CertifyOptions& options, const Resources& resources,
                            Origin origin) {
  const Predictor& predictor = ModelAccess::predictor(model);
  const std::vector<TrainingLine> trained = trained_lines(model, constraints);
  if (constraints.empty()) fail("There are no constraints, so there is nothing to certify.");
  if (!model.has_result())
    fail("This model was taken in the middle of a solve. Certify the one that the solve returns.");
  check(options, model.task(), *predictor.encoding);
  const Sample sample(conform(data, *predictor.encoding, ModelAccess::record(model).forms),
                      model.task(), resources.threads);
  const Design design(*predictor.encoding, sample);
  check_declared(options, sample);
  // The objective is not certified, so a constant takes its place.
  const Planned planned(sample, model.task(), *predictor.encoding, Measure{}, constraints,
                        Purpose::evaluation);
  Certificate out;
  Team::open(resources, predictor.work(design), [&](Team& team) {
    const ScoreSource scores = scores_of(predictor, design, planned.views, options);
    Certifier certifier(team, scores, planned.plan, planned.partition, trained, options);
    if (origin == Origin::unknown) refuse_training_rows(team, predictor.training, design);
    out = certifier.certificate();
  });
  for (std::string& warning : design.unseen_levels()) out.warnings.push_back(std::move(warning));
  return out;
}

Evaluation Model::evaluate(const Dataset& data, const Resources& resources) const {
  return evaluate(data, specification().objective, specification().constraints, resources);
}

Evaluation Model::evaluate(const Dataset& data, const std::optional<Measure>& objective,
                           const std::vector<Constraint>& constraints,
                           const Resources& resources) const {
  const Sample sample(conform(data, *predictor_->encoding, record_->forms), task(),
                      resources.threads);
  const Design design(*predictor_->encoding, sample);
  const Planned planned(sample, task(), *predictor_->encoding, objective, constraints,
                        Purpose::evaluation);
  const CertifyOptions undeclared;
  const ScoreSource scores = scores_of(*predictor_, design, planned.views, undeclared);
  Evaluation out;
  Team::open(resources, predictor_->work(design), [&](Team& team) {
    const RowLosses losses(team, scores, planned.plan, planned.partition, RowLosses::Keep::tails);
    out = evaluation(planned.plan, losses.values());
  });
  for (std::string& warning : design.unseen_levels()) out.warnings.push_back(std::move(warning));
  return out;
}

Certificate Model::certify(const Dataset& data, const CertifyOptions& options,
                           const Resources& resources) const {
  return certify(data, specification().constraints, options, resources);
}

Certificate Model::certify(const Dataset& data, const std::vector<Constraint>& constraints,
                           const CertifyOptions& options, const Resources& resources) const {
  return detail::certify(*this, data, constraints, options, resources, Origin::unknown);
}

const char* to_string(Verdict verdict) {
  constexpr const char* names[] = {"certified", "violated", "undecided"};
  return names[static_cast<int>(verdict)];
}

const char* to_string(BoundKind kind) {
  constexpr const char* names[] = {"finite-sample", "approximate", "unavailable"};
  return names[static_cast<int>(kind)];
}

}  // namespace dualfit
