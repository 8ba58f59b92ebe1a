#include "train/certify.hpp"

#include "base/text.hpp"
#include "certify/declared.hpp"
#include "certify/evidence.hpp"
#include "certify/overlap.hpp"
#include "model/record.hpp"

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

}  // namespace

Model detail::model_of(const Setup& setup, const Outcome& outcome) {
  const Model bare = setup.model(outcome.model);
  auto predictor = std::make_shared<Predictor>(ModelAccess::predictor(bare));
  predictor->training = training_facts(*setup.design, setup.planned->plan,
                                       outcome.iterate.point.data() + outcome.model.theta.size());
  return ModelAccess::make(std::move(predictor), ModelAccess::record(bare));
}

Certificate detail::certify(const Model& model, const Dataset& data,
                            const std::vector<Constraint>& constraints,
                            const CertifyOptions& options, const Resources& resources,
                            Origin origin) {
  Predictor predictor = ModelAccess::predictor(model);
  predictor.training.lines = trained_lines(model, constraints);
  if (constraints.empty()) fail("There are no constraints, so there is nothing to certify.");
  if (!model.has_result())
    fail("This model was taken in the middle of a solve. Certify the one that the solve returns.");
  check(options, model.task(), *predictor.encoding);
  const Sample sample(data, model.task(), resources.threads);
  const Design design(*predictor.encoding, sample);
  check_declared(options, sample);
  // The objective is not certified, so a constant takes its place.
  const Planned planned(sample, model.task(), *predictor.encoding, Measure{}, constraints,
                        Purpose::evaluation);
  Certificate out;
  Team::open(resources, predictor.work(design), [&](Team& team) {
    Evidence evidence(team, predictor, design, planned.plan, planned.partition, planned.views,
                      options);
    if (origin == Origin::unknown)
      refuse_training_rows(team, predictor.training, sample, evidence.observed().hashes());
    out = evidence.certificate();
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
