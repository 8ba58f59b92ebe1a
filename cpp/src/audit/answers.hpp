// Another model's answers, as a source of scores.
#pragma once

#include "certify/score_source.hpp"
#include "dualfit/audit.hpp"
#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// Refuses constraints that need the model itself, and options that cannot apply.
void check_auditable(const std::vector<Constraint>& constraints, const CertifyOptions& options);

Partition partition_for(const Sample& sample, const Task& task,
                        const std::vector<Constraint>& constraints);

/// Checks the answers, and has the plan's rates read the decisions and its other losses the
/// probabilities. Every argument must outlive the source.
ScoreSource source_of(const Sample& sample, const Task& task, const Answers& answers,
                      const CertifyOptions& options, Plan& plan);

}  // namespace dualfit::detail
