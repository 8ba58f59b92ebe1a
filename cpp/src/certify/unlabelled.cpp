#include "certify/unlabelled.hpp"

#include "base/text.hpp"
#include "plan/grammar.hpp"
#include "plan/kinds.hpp"

namespace dualfit::detail {
namespace {

bool reads_targets(const Measure& m) {
  if (m.true_label || m.name == "balance") return true;
  if (kind_is(m, Kind::of_rates | Kind::of_probabilities)) return m.name != "demographic_parity";
  const LossType* type = find_loss(m.name, LossType::classifier | LossType::regressor);
  return type && type->is(LossType::labeled);
}

}  // namespace

OptionalTargets::OptionalTargets(Dataset data, const std::vector<Constraint>& constraints,
                                 const CertifyOptions& options)
    : data_(std::move(data)) {
  if (data_.targets) return;
  for (const Constraint& constraint : constraints) {
    each_measure(constraint.measure, [](const Measure& m) {
      if (reads_targets(m))
        fail(dualfit::to_string(m), " needs the true outcomes. Give them as y.");
    });
  }
  stand_ins_.assign(data_.table.rows, options.y_range ? options.y_range->first : 0);
  data_.targets = stand_ins_.data();
}

}  // namespace dualfit::detail
