#include "model/family.hpp"

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Few rows would otherwise get a penalty that leaves nothing of the signal.
constexpr double kLargestDefaultL2 = 0.02;
/// The squared error of a standardised target is about this much steeper than log-loss.
constexpr double kSquaredErrorSteepness = 3;

template <class... Settings>
std::vector<Architecture> every_kind(const std::variant<Settings...>&) {
  return {Settings{}...};
}

}  // namespace

double TrainingSet::l2_of_prior(double precision) const {
  // Weights that count rows say how much data there is; weights that sum to 1 do not.
  const Sample& sample = design.sample();
  const double rows = std::max(sample.all_weight(), static_cast<double>(sample.all().labeled()));
  return (regression() ? kSquaredErrorSteepness : 1) *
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
  return {specification.ignore, specification.impute, specification.standardize};
}

void check_l2(std::optional<double> l2) {
  if (l2 && !(*l2 >= 0 && std::isfinite(*l2)))
    fail("l2 must be finite and not negative, got ", *l2, ".");
}

void require(bool holds, const char* rule) {
  if (!holds) fail("It breaks the rule that ", rule, ".");
}

}  // namespace dualfit::detail
