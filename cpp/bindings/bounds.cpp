// The held-out bounds, for dualfit.bounds.
#include "bindings.hpp"

#include <optional>
#include <string>
#include <vector>

#include "stats/arguments.hpp"
#include "stats/betting.hpp"
#include "stats/binomial.hpp"
#include "stats/cvar.hpp"
#include "stats/groups.hpp"
#include "stats/loss_ranges.hpp"
#include "stats/normal.hpp"
#include "stats/planning.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using namespace detail;

// Binds bound(sample, extra...), taking the sample as arrays. `names` names the extra arguments.
template <class... Extra, class... Names>
void def_on_sample(py::module_& module, const char* name,
                   double (*bound)(const BoundedSample&, Extra...), Names... names) {
  const auto call = [bound](const Doubles& values, double low, double high,
                            const std::optional<Doubles>& weights, double max_weight,
                            Extra... extra) {
    require_argument(!weights || weights->size() == values.size(), "the length of weights",
                     "that of values", weights ? weights->size() : 0);
    const BoundedSample sample{values.data(), static_cast<std::size_t>(values.size()), low,
                               high,          weights ? weights->data() : nullptr,     max_weight};
    const py::gil_scoped_release released;
    return bound(sample, extra...);
  };
  module.def(name, call, "values"_a, "low"_a, "high"_a, "weights"_a, "max_weight"_a, names...);
}

double shift_by_name(const std::vector<double>& output_weights, const std::vector<double>& changes,
                     const std::string& activation) {
  require_argument(activation == "relu" || activation == "sigmoid" || activation == "tanh",
                   "activation", "'relu', 'sigmoid' or 'tanh'", "'" + activation + "'");
  const HiddenUnit unit = activation == "relu"      ? HiddenUnit::kRelu
                          : activation == "sigmoid" ? HiddenUnit::kSigmoid
                                                    : HiddenUnit::kTanh;
  return logit_shift_bound(output_weights, changes, unit);
}

}  // namespace

void bind_bounds(py::module_& module) {
  module.def("clopper_pearson_upper", clopper_pearson_upper, "k"_a, "n"_a, "delta"_a);
  module.def("clopper_pearson_lower", clopper_pearson_lower, "k"_a, "n"_a, "delta"_a);
  module.def("most_events_allowed", most_events_allowed, "n"_a, "limit"_a, "delta"_a);
  module.def("clopper_pearson_power", clopper_pearson_power, "n"_a, "rate"_a, "limit"_a, "delta"_a);

  def_on_sample(module, "betting_upper", betting_upper, "delta"_a);
  def_on_sample(module, "betting_lower", betting_lower, "delta"_a);
  def_on_sample(module, "cvar_upper", cvar_upper, "alpha"_a, "threshold"_a, "delta"_a);
  def_on_sample(module, "cvar_lower", cvar_lower, "alpha"_a, "cells"_a, "delta"_a);

  py::class_<Interval>(module, "Interval").def(py::init<double, double>(), "lower"_a, "upper"_a);
  module.def("difference_upper", difference_upper, "a"_a, "b"_a);
  module.def("ratio_lower", ratio_lower, "a"_a, "b"_a);
  module.def("gap_upper", gap_upper, "groups"_a);
  module.def("gap_lower", gap_lower, "groups"_a);
  module.def("min_ratio_lower", min_ratio_lower, "groups"_a);
  module.def("min_ratio_upper", min_ratio_upper, "groups"_a);

  module.def("logistic_range", logistic_range, "max_score"_a);
  module.def("kl_range", kl_range, "shift"_a);
  module.def("logit_shift_bound", shift_by_name, "output_weights"_a, "changes"_a, "activation"_a);

  module.def("normal_upper_quantile", normal_upper_quantile, "tail"_a);
  module.def("training_margin", training_margin, "width"_a, "sigma"_a, "n_holdout"_a, "n_train"_a,
             "n_active"_a, "beta"_a);
  module.def("sample_size_zero_events", sample_size_zero_events, "limit"_a, "delta"_a);
  module.def("sample_size_rate", sample_size_rate, "rate"_a, "limit"_a, "delta"_a, "beta"_a);
  module.def("sample_size_normal", sample_size_normal, "sigma"_a, "slack"_a, "delta"_a, "beta"_a);
}

}  // namespace dualfit::bindings
