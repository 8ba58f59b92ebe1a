// Everything that is prepared from a specification and its rows before any solver runs.
#pragma once

#include <optional>

#include "model/family.hpp"
#include "model/predictor.hpp"
#include "plan/cells.hpp"
#include "solve/context.hpp"

namespace dualfit::detail {

/// An objective and constraints, planned over one sample's rows.
struct Planned {
  Planned(const Sample& sample, const Task& task, const Encoding& encoding,
          const std::optional<Measure>& objective, const std::vector<Constraint>& constraints,
          Purpose purpose, const std::vector<double>& offsets);

  TargetSummary targets;
  Partition partition;
  Plan plan;
  std::vector<View> views;
};

/// Its parts refer to each other, so it stays where it is made.
struct Setup {
  Setup(Specification given, Dataset data, const Resources& resources);
  Setup(const Setup&) = delete;

  int outputs() const { return outputs_of(specification.task); }
  /// Multiply-adds in a pass, roughly.
  double work() const;
  /// Null if the model learns its features.
  const FeatureRows* fixed() const { return trainable->fixed(); }
  OutputScale output_scale() const;

  Geometry geometry(const FeatureRows& rows, double body_penalty) const;
  /// `snapshot.features` may be null, for those of `fixed`.
  Model model(const Snapshot& snapshot) const;

  Specification asked;
  Specification specification;  ///< with its defaults filled in
  std::unique_ptr<Family> family;
  Sample sample;
  std::vector<std::string> warnings;
  std::shared_ptr<const Encoding> encoding;
  std::optional<Design> design;
  std::optional<Planned> planned;
  std::unique_ptr<Trainable> trainable;

 private:
  void check_custom_losses() const;
  double constant_score(int output) const;
};

}  // namespace dualfit::detail
