#include "bindings.hpp"

namespace dualfit::bindings {

void bind_results(py::module_& module) {
  py::class_<Line>(module, "Line")
      .def_readonly("name", &Line::name)
      .def_readonly("constraint", &Line::constraint)
      .def_readonly("relation", &Line::relation)
      .def_readonly("value", &Line::value)
      .def_readonly("limit", &Line::limit)
      .def_readonly("slack", &Line::slack)
      .def_readonly("met", &Line::met)
      .def_readonly("rows", &Line::rows)
      .def_readonly("expected", &Line::expected)
      .def_readonly("multiplier", &Line::multiplier);

  py::class_<Evaluation>(module, "Evaluation")
      .def_readonly("objective", &Evaluation::objective)
      .def_readonly("lines", &Evaluation::lines)
      .def_readonly("warnings", &Evaluation::warnings)
      .def_readonly("notes", &Evaluation::notes);

  py::class_<History>(module, "History")
      .def_readonly("objective", &History::objective)
      .def_readonly("seconds", &History::seconds)
      .def_readonly("values", &History::values)
      .def_readonly("slacks", &History::slacks)
      .def_readonly("multipliers", &History::multipliers);

  py::class_<Result, Evaluation>(module, "Result")
      .def_property_readonly(
          "status", [](const Result& result) { return std::string(to_string(result.status)); })
      .def_readonly("stop_reason", &Result::stop_reason)
      .def_readonly("dual_bound", &Result::dual_bound)
      .def_readonly("conflict", &Result::conflict)
      .def_readonly("conflict_weights", &Result::conflict_weights)
      .def_readonly("least_violation", &Result::least_violation)
      .def_readonly("hard_rows", &Result::hard_rows)
      .def_readonly("cautions", &Result::cautions)
      .def_readonly("history", &Result::history);
}

}  // namespace dualfit::bindings
