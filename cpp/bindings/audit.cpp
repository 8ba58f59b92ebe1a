#include "audit/thresholds.hpp"
#include "bindings.hpp"
#include "stats/difference.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using Codes = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;

/// Answers, and the arrays that they view.
struct Given {
  std::optional<Doubles> decisions, probabilities, predictions;

  Answers answers(const Task& task, const Data& data) const {
    const auto view = [&data](const std::optional<Doubles>& array,
                              std::size_t width) -> const double* {
      if (array && static_cast<std::size_t>(array->size()) != width * data.dataset.table.rows)
        throw Error("The outputs do not match the rows.");
      return array ? array->data() : nullptr;
    };
    return {view(decisions, 1), view(probabilities, task.classes.size()), view(predictions, 1)};
  }
};

std::tuple<std::vector<double>, Result, std::optional<Certificate>> fit_thresholds(
    const Task& task, const Data& data, const Doubles& scores, const Codes& groups, int group_count,
    std::optional<Measure> objective, std::vector<Constraint> constraints,
    const std::optional<CertifyOptions>& options, int threads) {
  const auto rows = static_cast<py::ssize_t>(data.dataset.table.rows);
  if (scores.size() != rows || groups.size() != rows)
    throw Error("The scores do not match the rows.");
  Specification given;
  given.task = task, given.objective = std::move(objective),
  given.constraints = std::move(constraints);
  given.seed = options ? options->seed : 0;
  const py::gil_scoped_release released;
  const auto found =
      detail::fit_thresholds(given, data.dataset, {scores.data(), groups.data(), group_count},
                             options, interruptible(threads));
  return {found.cutoffs, found.result, found.certificate};
}

}  // namespace

void bind_audit(py::module_& module) {
  using Array = std::optional<Doubles>;
  py::class_<Given>(module, "Answers")
      .def(py::init<Array, Array, Array>(), "decisions"_a, "probabilities"_a, "predictions"_a);
  module.def(
      "audit",
      [](const Task& task, const Data& data, const Given& given,
         const std::vector<Constraint>& constraints, const CertifyOptions& options, int threads) {
        const Answers answers = given.answers(task, data);
        const py::gil_scoped_release released;
        return audit(task, data.dataset, answers, constraints, options, interruptible(threads));
      },
      "task"_a, "data"_a, "answers"_a, "constraints"_a, "options"_a, "threads"_a);
  module.def(
      "difference_is_below",
      [](int a, std::size_t of_a, int b, std::size_t of_b, double limit, double delta) {
        return detail::difference_is_below(1, {a, of_a, delta}, {b, of_b, delta}, limit);
      },
      "a"_a, "of_a"_a, "b"_a, "of_b"_a, "limit"_a, "delta"_a);
  module.def("fit_thresholds", &fit_thresholds, "task"_a, "data"_a, "scores"_a, "groups"_a,
             "group_count"_a, "objective"_a, "constraints"_a, "options"_a, "threads"_a);
  py::class_<Monitor>(module, "Monitor")
      .def(py::init<std::vector<Constraint>, CertifyOptions>(), "constraints"_a, "options"_a)
      .def(
          "update",
          [](Monitor& monitor, const Task& task, const Data& data, const Given& given) {
            monitor.update(task, data.dataset, given.answers(task, data), interruptible(1));
          },
          "task"_a, "data"_a, "answers"_a)
      .def("verdicts", &Monitor::verdicts)
      .def("to_bytes", [](const Monitor& monitor) { return py::bytes(monitor.to_bytes()); })
      .def(
          "restore",
          [](Monitor& monitor, const py::bytes& saved) {
            monitor.restore(std::string_view(saved));
          },
          "saved"_a);
}

}  // namespace dualfit::bindings
