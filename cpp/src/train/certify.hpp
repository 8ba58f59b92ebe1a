// Certificates for a whole model, on a user's rows.
#pragma once

#include "certify/score_source.hpp"
#include "train/fit.hpp"
#include "train/split.hpp"

namespace dualfit::detail {

/// A model's scores for a design's rows. Every argument must outlive it.
ScoreSource scores_of(const Predictor& model, const Design& design, const std::vector<View>& views,
                      const CertifyOptions& options);

/// The outcome's model, with what later certificates need to know of its training. Held-out rows
/// count as training rows, since they help to choose the model.
Model model_of(const Setup& setup, const Outcome& outcome, const Split* split);

/// The rows with the units that a certificate counts: their own, training's column, or else their
/// evident copies. Refuses rows that have none if training's had.
Dataset with_units(const Model& model, const Dataset& data, int threads);

/// Throws TrainingRows if the model recognises these rows. Returns false if it could not have.
bool refuse_seen_rows(const Model& model, const Dataset& data, const Resources& resources);

}  // namespace dualfit::detail
