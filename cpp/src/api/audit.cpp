#include "dualfit/audit.hpp"

#include "audit/answers.hpp"
#include "certify/certifier.hpp"
#include "certify/unlabelled.hpp"
#include "plan/compile.hpp"
#include "plan/unit_weights.hpp"

namespace dualfit {

using namespace detail;

Certificate audit(const Task& task, const Dataset& data, const Answers& answers,
                  const std::vector<Constraint>& constraints, const CertifyOptions& options,
                  const Resources& resources) {
  check_auditable(constraints, options);
  const OptionalTargets rows(data, constraints, options);
  const Sample sample(rows.data(), task, resources.threads);
  Partition partition = partition_for(sample, task, constraints);
  Plan plan = compile({}, constraints, task, summarise_targets(sample, task), partition.cells,
                      Purpose::evaluation);
  weigh_units(sample, partition, plan);
  const ScoreSource scores = source_of(sample, task, answers, options, plan);
  const std::vector<TrainingLine> untrained;
  Certificate out;
  Team::open(resources, 50 * static_cast<double>(sample.size()), [&](Team& team) {
    out = Certifier(team, scores, plan, partition, untrained, options).certificate();
  });
  // The usual advice, x_bounds, is of no use without the model's weights.
  for (CertificateLine& line : out.lines) {
    if (line.kind == BoundKind::approximate && line.verdict == Verdict::undecided) {
      line.advice =
          "The bound is only approximate, since one rare row could outweigh all of these. To "
          "certify it, declare y_range for a regressor and max_weight for weights, and limit brier "
          "in place of log_loss.";
    }
  }
  return out;
}

}  // namespace dualfit
