#include "plan/amounts.hpp"

#include "base/ranges.hpp"
#include "base/text.hpp"

namespace dualfit::detail {

Specification with_link(Specification specification) {
  std::string& link = specification.task.link;
  const bool regression = specification.task.classes.empty();
  if (link == "auto") link = regression && power_of(specification.objective) ? "log" : "identity";
  if (link != "identity" && link != "log")
    fail("link must be 'auto', 'identity' or 'log', got ", quote(link), ".");
  if (link == "log" && !regression) fail("The log link is for regressors.");
  return specification;
}

void check_amounts(const Sample& sample, const Partition& partition, const Plan& plan,
                   Purpose purpose) {
  if (!plan.has(LossType::deviance | LossType::constant)) return;
  std::vector<const Loss*> strictest(partition.cells.rows.size(), nullptr);
  for (const Mean& mean : plan.means) {
    const Loss& loss = plan.losses[mean.loss];
    for (int cell : mean.cells) {
      const Loss*& known = strictest[cell];
      if (loss.is(LossType::deviance) && (!known || loss.parameter > known->parameter))
        known = &loss;
    }
  }
  const auto add_rows = [&](std::size_t first, std::size_t end, double* sums) {
    for (std::size_t i = first; i < end; ++i) {
      const double y = sample.target(i);
      sums[partition.cell_of[i]] += sample.weight(i) * y;
      const Loss* loss = strictest[partition.cell_of[i]];
      if (!loss || y > 0 || (y == 0 && loss->parameter < 2)) continue;
      fail("y is ", y < 0 ? "negative" : "0", " in ", RowAt{sample.row(i)}, ", which ",
           loss->type->name, " cannot take. ",
           y < 0 ? "Correct it, or use squared_error."
                 : "Drop such rows, or use tweedie with a power below 2.");
    }
  };
  std::vector<double> outcomes;
  sample.with_team([&](Team& team) {
    outcomes = sum_ranges(team, sample.labeled(), strictest.size(), add_rows);
  });
  sample.peers().sum(outcomes);
  for (const Entry& entry : plan.entries) {
    if (entry.kind != Entry::Kind::balance || purpose != Purpose::training) continue;
    double total = 0;
    for (int cell : plan.means[entry.parts[1].means[0].index].cells) total += outcomes[cell];
    if (total <= 0)
      fail(entry.line.name, " needs outcomes with a positive sum. Merge that group with another.");
  }
}

}  // namespace dualfit::detail
