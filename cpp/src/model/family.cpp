#include "model/family.hpp"

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Few rows would otherwise get a penalty that leaves nothing of the signal.
constexpr double kLargestDefaultL2 = 0.02;
/// The squared error of a standardised target is about this much steeper than log-loss.
constexpr double kSquaredErrorSteepness = 3;

bool names(const Measure& measure, const std::string& column) {
  const auto any = [](const auto& items, const auto& test) {
    return std::any_of(items.begin(), items.end(), test);
  };
  return (!column.empty() && measure.column == column) ||
         any(measure.groups, [&](const std::string& name) { return name == column; }) ||
         any(measure.conditions, [&](const Condition& c) { return c.column == column; }) ||
         any(measure.operands, [&](const Measure& inner) { return names(inner, column); });
}

template <class... Settings>
std::vector<Architecture> every_kind(const std::variant<Settings...>&) {
  return {Settings{}...};
}

}  // namespace

double TrainingSet::l2_of_prior(double precision) const {
  // Weights that count rows say how much data there is; weights that sum to 1 do not.
  const Sample& sample = design.sample();
  const double rows = std::max(sample.all_weight(), static_cast<double>(sample.all().labeled()));
  return (regression() ? kSquaredErrorSteepness * noise : 1) *
         std::min(precision / rows, kLargestDefaultL2);
}

std::unique_ptr<Family> family_of(const Architecture& settings) {
  return std::visit([](const auto& own) { return make_family(own); }, settings);
}

void transfer(Archive& a, Architecture& settings) {
  const std::vector<Architecture> kinds = every_kind(settings);
  std::vector<std::string> names;
  for (const Architecture& kind : kinds) names.emplace_back(family_of(kind)->name());
  a.record([&] {
    std::size_t kind = settings.index();
    a.field("kind", kind, names);
    const std::unique_ptr<Family> family = family_of(a.reading() ? kinds[kind] : settings);
    family->transfer_settings(a);
    settings = family->settings();
  });
}

EncodingRules encoding_rules(const Specification& specification) {
  EncodingRules rules{specification.ignore, specification.impute, specification.standardize};
  rules.min_level_rows = specification.min_level_rows;
  rules.unused.insert(specification.unused.begin(), specification.unused.end());
  if (rules.min_level_rows.value_or(1) < 1)
    fail("min_level_rows must be at least 1, got ", *rules.min_level_rows, ".");
  const std::string& unseen = specification.unseen;
  if (unseen != "auto" && unseen != "average" && unseen != "error")
    fail("unseen must be 'auto', 'average' or 'error', got ", quote(unseen), ".");
  rules.closed = [&specification, &unseen](const std::string& column, bool sensitive) {
    if (unseen != "auto") return unseen == "error";
    const auto& all = specification.constraints;
    return (sensitive && !all.empty()) ||
           (specification.objective && names(*specification.objective, column)) ||
           std::any_of(all.begin(), all.end(), [&](auto& c) { return names(c.measure, column); });
  };
  return rules;
}

void check_l2(std::optional<double> l2) {
  if (l2 && !(*l2 >= 0 && std::isfinite(*l2)))
    fail("l2 must be finite and not negative, got ", *l2, ".");
}

void require(bool holds, const char* rule) {
  if (!holds) fail("It breaks the rule that ", rule, ".");
}

}  // namespace dualfit::detail
