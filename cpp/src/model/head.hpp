// A head on features that training does not change.
#pragma once

#include "model/family.hpp"

namespace dualfit::detail {

/// `l2` is on each weight of theta but the intercepts. Training starts from the theta in `start`,
/// or from the best constant.
std::unique_ptr<Trainable> trainable_head(Team& team, const TrainingSet& rows,
                                          std::shared_ptr<const Features> features, double l2,
                                          std::vector<double> start = {});

}  // namespace dualfit::detail
