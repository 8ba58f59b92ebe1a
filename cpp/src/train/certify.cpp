#include "train/certify.hpp"

#include <cmath>

#include "base/text.hpp"
#include "certify/certifier.hpp"
#include "certify/declared.hpp"
#include "certify/overlap.hpp"
#include "certify/row_hashes.hpp"
#include "certify/unlabelled.hpp"
#include "data/conform.hpp"
#include "data/copies.hpp"
#include "model/profile.hpp"
#include "model/record.hpp"
#include "train/shapes.hpp"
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

std::vector<std::size_t> columns_of(const Encoding& encoding, const Sample& sample) {
  const ColumnIndex index(sample.table());
  std::vector<std::size_t> columns;
  for (const ColumnTransform& column : encoding.columns)
    columns.push_back(index.find(column.name, "the model uses"));
  return columns;
}

/// With their values read as in training. Rows that name no unit take training's, if they have it.
Dataset conformed(const Model& model, const Dataset& given) {
  const TrainingFacts& training = ModelAccess::predictor(model).training;
  if (training.exposure && given.targets && !given.exposure) {
    fail("The model was trained on totals over an exposure",
         training.exposure->empty() ? "" : ", " + quote(*training.exposure),
         ", so these rows need theirs. Give it, or give 1 if each target is for one unit.");
  }
  Dataset data =
      conform(given, *ModelAccess::predictor(model).encoding, ModelAccess::record(model).forms);
  for (const Column& column : data.table.columns) {
    if (!data.unit && column.name == training.unit) data.unit = training.unit;
  }
  return data;
}

/// Returns false if the sketch could not have recognised these rows.
bool refuse_seen(Team& team, const TrainingFacts& training, const Design& design) {
  if (!training.probes.empty()) refuse_hashed_rows(team, training, design);
  return training.sketch.buckets.empty() ||
         refuse_training_rows(team, training.sketch, design.sample());
}

}  // namespace

Dataset detail::with_units(const Model& whole, const Dataset& given, int threads) {
  const Predictor& model = ModelAccess::predictor(whole);
  Dataset data = conformed(whole, given);
  if (data.unit) return data;
  if (const auto& unit = model.training.unit) {
    fail("The model was trained on rows that belong together",
         *unit == kUnnamedUnit ? "" : " by " + quote(*unit),
         ", and a certificate must count each unit once. Say with unit= who or what each of these "
         "rows belongs to.");
  }
  const Sample sample(data, model.task, threads);
  return with_copies_as_units(sample, model.task, columns_of(*model.encoding, sample))
      .value_or(data);
}

bool detail::refuse_seen_rows(const Model& model, const Dataset& data, const Resources& resources) {
  const Predictor& predictor = ModelAccess::predictor(model);
  const Sample sample(conformed(model, data), model.task(), resources.threads);
  const Design design(*predictor.encoding, sample);
  bool checked = false;
  Team::open(resources, predictor.work(design),
             [&](Team& team) { checked = refuse_seen(team, predictor.training, design); });
  return checked;
}

ScoreSource detail::scores_of(const Predictor& model, const Design& design,
                              const std::vector<View>& views, const CertifyOptions& options) {
  const auto read = [&, workspace = FeatureWorkspace()](RowList rows, double* scores) mutable {
    for (int v = 0; v <= count_of(views); ++v, scores += rows.count * model.outputs())
      model.score(design, rows, v > 0 ? &views[v - 1] : nullptr, workspace, scores);
  };
  const auto range_of = [&](const std::vector<double>& head) {
    return model.features->score_range(*model.encoding, head.data(), options.x_bounds);
  };
  const auto range = [&model, range_of]() -> Interval {
    if (model.outputs() == 1) {
      Interval own = range_of(model.heads);
      if (has_log_link(model.task)) own = {std::exp(own.lower), std::exp(own.upper)};
      const auto [low, high] = model.clip;
      return {std::clamp(own.lower, low, high), std::clamp(own.upper, low, high)};
    }
    const double size =
        largest_logit(model, [&](auto& head) { return range_of(head).magnitude(); });
    return {-size, size};
  };
  const auto shift = [&model, &views, range_of](int a, int b) {
    if (views[a - 1].column < 0) return 0.0;
    return largest_logit(model, [&](const std::vector<double>& head) {
      const Interval own = range_of(head);
      return std::min(
          model.features->largest_shift(*model.encoding, head.data(), views[a - 1], views[b - 1]),
          own.upper - own.lower);
    });
  };
  return {design.sample(), model.task, model.outputs(), read, range, shift};
}

Model detail::model_of(const Setup& setup, const Outcome& outcome, const Split* split) {
  const Model bare = setup.model(outcome.model);
  auto predictor = std::make_shared<Predictor>(ModelAccess::predictor(bare));
  TrainingFacts& facts = predictor->training;
  facts.rows = setup.sample.all().labeled();
  facts.lines = training_lines(setup.planned->plan,
                               outcome.iterate.point.data() + outcome.model.theta.size());
  if (setup.sample.data().unit != kCopiesColumn) facts.unit = setup.sample.data().unit;
  facts.exposure = setup.sample.data().exposure;
  setup.sample.with_team([&](Team& team) {
    const Sample& all = split ? split->whole() : setup.sample;
    facts.sketch = sketch_rows(team, all, columns_of(*setup.encoding, all));
    facts.profile = take_profile(team, *predictor, *setup.design);
    if (!split) return;
    add_digest(team, setup.sample, facts.sketch);
    add_digest(team, split->held(), facts.sketch);
  });
  return ModelAccess::make(std::move(predictor), ModelAccess::record(bare));
}

Evaluation Model::evaluate(const Dataset& data, const Resources& resources) const {
  return evaluate(data, specification().objective, specification().constraints, resources);
}

Evaluation Model::evaluate(const Dataset& data, const std::optional<Measure>& objective,
                           const std::vector<Constraint>& constraints,
                           const Resources& resources) const {
  const Sample sample(conformed(*this, data), task(), resources.threads);
  const Design design(*predictor_->encoding, sample);
  Planned planned(sample, task(), *predictor_->encoding, objective, constraints,
                  Purpose::evaluation, predictor_->offsets);
  measure_shapes(*predictor_, constraints, planned.targets.spread, planned.plan);
  const CertifyOptions undeclared;
  const ScoreSource scores = scores_of(*predictor_, design, planned.views, undeclared);
  Evaluation out;
  Team::open(resources, predictor_->work(design), [&](Team& team) {
    const RowLosses losses(team, scores, planned.plan, planned.partition, RowLosses::Keep::tails);
    out = evaluation(planned.plan, losses.values());
  });
  if (predictor_->training.unit && !sample.data().unit)
    out.notes.push_back(
        "In training each unit weighed the same. These rows name none, so each row does.");
  for (std::string& warning : design.unseen_levels()) out.warnings.push_back(std::move(warning));
  return out;
}

Certificate Model::certify(const Dataset& data, const CertifyOptions& options,
                           const Resources& resources) const {
  return certify(data, specification().constraints, options, resources);
}

Certificate Model::certify(const Dataset& data, const std::vector<Constraint>& constraints,
                           const CertifyOptions& given, const Resources& resources) const {
  const Predictor& predictor = *predictor_;
  const std::vector<TrainingLine> trained = trained_lines(*this, constraints);
  if (constraints.empty()) fail("There are no constraints, so there is nothing to certify.");
  if (!has_result())
    fail("This model was taken in the middle of a solve. Certify the one that the solve returns.");
  const CertifyOptions options =
      settle(given, specification().declared, task(), *predictor.encoding);
  const OptionalTargets rows(data, constraints, options);
  const Sample sample(with_units(*this, rows.data(), resources.threads), task(), resources.threads);
  const Design design(*predictor.encoding, sample);
  check_declared(options, sample);
  // The objective is not certified, so a constant takes its place.
  Planned planned(sample, task(), *predictor.encoding, Measure{}, constraints, Purpose::evaluation,
                  predictor.offsets);
  measure_shapes(predictor, constraints, planned.targets.spread, planned.plan);
  Certificate out;
  Team::open(resources, predictor.work(design), [&](Team& team) {
    const ScoreSource scores = scores_of(predictor, design, planned.views, options);
    Certifier certifier(team, scores, planned.plan, planned.partition, trained, options);
    const bool checked = refuse_seen(team, predictor.training, design);
    out = certifier.certificate();
    if (!checked) {
      out.notes.push_back(
          "This assumes that none of these rows trained the model. They are too few, or too alike, "
          "for it to check.");
    }
  });
  out.subject = predictor.digest();
  if (predictor.training.probes.empty() && predictor.training.sketch.buckets.empty()) {
    out.warnings.push_back(
        "This model cannot recognise its training rows, since their hashes were dropped when it "
        "was saved again. Make sure that these are other rows, or refit it.");
  }
  for (std::string& warning : design.unseen_levels()) out.warnings.push_back(std::move(warning));
  return out;
}

const char* to_string(Verdict verdict) {
  constexpr const char* names[] = {"certified", "violated", "undecided"};
  return names[static_cast<int>(verdict)];
}

const char* to_string(BoundKind kind) {
  constexpr const char* names[] = {"finite-sample", "approximate", "unavailable", "proved"};
  return names[static_cast<int>(kind)];
}

}  // namespace dualfit
