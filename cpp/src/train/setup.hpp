// Everything that is prepared from a specification and its rows before any solver runs.
#pragma once

#include <optional>

#include "model/backprop.hpp"
#include "model/feature_rows.hpp"
#include "model/predictor.hpp"
#include "plan/cells.hpp"
#include "solve/context.hpp"

namespace dualfit::detail {

/// An objective and constraints, planned over one sample's rows.
struct Planned {
  Planned(const Sample& sample, const Task& task, const Encoding& encoding,
          const std::optional<Measure>& objective, const std::vector<Constraint>& constraints,
          Purpose purpose);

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
  bool intercept() const;
  /// The weight of the l2 term on the parameters as they are trained. A network learns a
  /// standardised target, and its penalty scales with the objective, so that neither depends on the
  /// target's units.
  double l2() const;
  OutputScale output_scale() const;

  Geometry geometry(const FeatureRows& rows, double body_penalty) const;
  /// The best constant prediction, for a head on fixed features.
  std::vector<double> constant_heads() const;
  Buffer<float> network_weights() const;
  /// `snapshot.features` may be null, for those of `fixed`.
  Model model(const Snapshot& snapshot) const;

  Specification specification;  ///< with its defaults filled in
  Sample sample;
  std::vector<std::string> warnings;
  std::shared_ptr<const Encoding> encoding;
  std::optional<Design> design;
  std::optional<Planned> planned;
  std::optional<FeatureRows> fixed;     ///< of a linear or kernel model
  std::optional<NetworkShape> network;  ///< or else this

 private:
  void prepare_model(Team& team);
  void check_custom_losses() const;
  double constant_score(int output) const;
};

}  // namespace dualfit::detail
