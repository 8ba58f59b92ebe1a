// Certificates for a whole model, on a user's rows.
#pragma once

#include "certify/score_source.hpp"
#include "train/fit.hpp"

namespace dualfit::detail {

/// A model's scores for a design's rows. Every argument must outlive it.
ScoreSource scores_of(const Predictor& model, const Design& design, const std::vector<View>& views,
                      const CertifyOptions& options);

/// The outcome's model, with what later certificates need to know of its training.
Model model_of(const Setup& setup, const Outcome& outcome);

/// Whether rows are known to have played no part in training, or have to be checked.
enum class Origin { held_out, unknown };

Certificate certify(const Model& model, const Dataset& data,
                    const std::vector<Constraint>& constraints, const CertifyOptions& options,
                    const Resources& resources, Origin origin);

}  // namespace dualfit::detail
