// Certificates for a whole model, on a user's rows.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// The outcome's model, with what later certificates need to know of its training.
Model model_of(const Setup& setup, const Outcome& outcome);

/// Whether rows are known to have played no part in training, or have to be checked.
enum class Origin { held_out, unknown };

Certificate certify(const Model& model, const Dataset& data,
                    const std::vector<Constraint>& constraints, const CertifyOptions& options,
                    const Resources& resources, Origin origin);

}  // namespace dualfit::detail
