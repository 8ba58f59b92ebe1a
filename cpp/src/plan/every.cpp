#include "plan/every.hpp"

#include <map>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Gives means variants of their losses that know a limit. Those that are alike share one.
class Variants {
 public:
  Variants(Plan& plan, std::optional<double> Loss::* field) : plan_(plan), field_(field) {}

  void give(Mean& mean, double limit) {
    const int old = mean.loss;
    const auto [place, fresh] = known_.try_emplace({old, limit}, count_of(plan_.losses));
    if (fresh) plan_.losses.emplace_back(Loss(plan_.losses[old])).*field_ = limit;
    mean.loss = place->second, mean.but.reset();
    // A loss that nothing uses any more must not make the plan look kinked.
    const auto uses = [old](const Mean& other) { return other.loss == old; };
    if (std::none_of(plan_.means.begin(), plan_.means.end(), uses))
      plan_.losses[old].*field_ = limit;
  }

 private:
  Plan& plan_;
  std::optional<double> Loss::* field_;
  std::map<std::pair<int, double>, int> known_;
};

}  // namespace

Plan with_shares(Plan plan, bool all) {
  if (!plan.has_every()) return plan;
  Variants variants(plan, &Loss::past);
  for (Entry& entry : plan.entries) {
    const int m = plan.every(entry);
    if (m < 0 || !(all || plan.means[m].but > 0.0)) continue;
    const double share = *plan.means[m].but;
    variants.give(plan.means[m], entry.line.limit);
    entry.line.limit = share, entry.rate = true, entry.unit = 1;
  }
  lower(plan);
  return plan;
}

Plan with_row_multipliers(Plan plan) {
  Variants variants(plan, &Loss::cap);
  for (const Entry& entry : plan.entries) {
    if (const int m = plan.every(entry); m >= 0) variants.give(plan.means[m], entry.line.limit);
  }
  lower(plan);
  return plan;
}

Plan for_certificate(const Plan& plan) {
  Plan out = with_shares(plan, true);
  std::optional<std::size_t> last;
  for (const Entry& entry : plan.entries) {
    const int m = plan.every(entry);
    if (m < 0 || last == entry.line.constraint) continue;
    last = entry.line.constraint;
    out.notes.push_back(concat("For ", entry.line.name, ", the figures are shares of rows above ",
                               entry.line.limit, "."));
  }
  return out;
}

}  // namespace dualfit::detail
