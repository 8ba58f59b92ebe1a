#include <pybind11/functional.h>

#include "bindings.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using Released = py::call_guard<py::gil_scoped_release>;

std::pair<Model, Result> solve(Problem& problem, Solver solver,
                               const std::optional<std::function<bool(const Progress*)>>& callback,
                               int threads) {
  Options options{std::move(solver), nullptr, interruptible(threads)};
  if (callback)
    options.callback = [&callback](const Progress& progress) { return (*callback)(&progress); };
  const Model model = problem.solve(options);
  return {model, model.result()};
}

std::pair<double, Doubles> lagrangian(const Problem& problem, const Doubles& theta,
                                      const Doubles& multipliers, int threads) {
  const std::vector<double> point = to_list(theta), prices = to_list(multipliers);
  Lagrangian at;
  {
    const py::gil_scoped_release released;
    at = problem.lagrangian(point, prices, interruptible(threads));
  }
  return {at.value, to_array(at.gradient)};
}

}  // namespace

void bind_problem(py::module_& module) {
  py::class_<Progress>(module, "Progress")
      .def_readonly("iteration", &Progress::iteration)
      .def_readonly("planned", &Progress::planned)
      .def_readonly("objective", &Progress::objective)
      .def_readonly("values", &Progress::values)
      .def_readonly("slacks", &Progress::slacks)
      .def_readonly("multipliers", &Progress::multipliers)
      .def("model", [](const Progress& progress) { return progress.model(); });

  py::class_<Problem>(module, "Problem")
      .def(py::init([](const Specification& specification, const Data& data, int threads) {
             const py::gil_scoped_release released;
             return Problem(specification, data.dataset, interruptible(threads));
           }),
           "specification"_a, "data"_a, "threads"_a, py::keep_alive<1, 3>())
      .def_static(
          "certified",
          [](const Specification& specification, const Data& data, const Holdout& holdout,
             int threads) {
            const py::gil_scoped_release released;
            return Problem::certified(specification, data.dataset, holdout, interruptible(threads));
          },
          "specification"_a, "data"_a, "holdout"_a, "threads"_a, py::keep_alive<0, 2>())
      .def("holdout_rows",
           [](const Problem& problem) {
             const std::vector<std::size_t> rows = problem.holdout_rows();
             py::array_t<std::int64_t> array(static_cast<py::ssize_t>(rows.size()));
             std::copy(rows.begin(), rows.end(), array.mutable_data());
             return array;
           })
      .def_property_readonly("names", &Problem::names)
      .def_property_readonly("convex", &Problem::convex)
      .def("solve", &solve, "solver"_a, "callback"_a, "threads"_a, Released())
      .def("better_answer", &Problem::better_answer, "objective"_a, Released())
      .def("set_limit", &Problem::set_limit, "constraint"_a, "limit"_a)
      .def("initial_theta",
           [](const Problem& problem) { return to_array(problem.initial_theta()); })
      .def("theta", [](const Problem& problem) { return to_array(problem.theta()); })
      .def("lagrangian", &lagrangian, "theta"_a, "multipliers"_a, "threads"_a)
      .def(
          "dual_function",
          [](const Problem& problem, const std::vector<double>& multipliers, int threads) {
            return problem.dual_function(multipliers, interruptible(threads));
          },
          "multipliers"_a, "threads"_a, Released());
}

}  // namespace dualfit::bindings
