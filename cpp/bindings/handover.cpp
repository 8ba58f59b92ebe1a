#include "bindings.hpp"
#include "model/profile.hpp"
#include "model/record.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using Warnings = std::vector<std::string>;

std::pair<Doubles, Warnings> contributions(const Model& model, const Data& data, int threads) {
  Doubles values({data.dataset.table.rows, terms_of(model).columns.size(), model.outputs()});
  Warnings warnings;
  {
    const py::gil_scoped_release released;
    warnings = explain(model, data.dataset.table, values.mutable_data(), interruptible(threads));
  }
  return {values, warnings};
}

std::pair<py::array_t<std::int32_t>, Warnings> ranked(const Model& model, const Data& data,
                                                      int threads, int top, int wanted) {
  py::array_t<std::int32_t> columns(
      {data.dataset.table.rows, static_cast<std::size_t>(std::max(top, 0))});
  Warnings warnings;
  {
    const py::gil_scoped_release released;
    warnings = reasons(model, data.dataset.table, top, columns.mutable_data(), wanted,
                       interruptible(threads));
  }
  return {columns, warnings};
}

using Shift = std::tuple<std::string, double, double>;

std::vector<Shift> drift_lines(const Model& model, const Data& data, int threads) {
  const Drift found = drift(model, data.dataset.table, interruptible(threads));
  std::vector<Shift> lines;
  for (const auto* part : {&found.columns, &found.scores}) {
    for (const DriftLine& line : *part) lines.emplace_back(line.name, line.psi, line.outside);
  }
  return lines;
}

}  // namespace

void bind_handover(py::module_& module) {
  py::reinterpret_borrow<py::class_<Model>>(module.attr("Model"))
      .def("terms",
           [](const Model& model) {
             Terms terms = terms_of(model);
             return std::pair(std::move(terms.columns), std::move(terms.intercepts));
           })
      .def("explain", &contributions, "data"_a, "threads"_a)
      .def("reasons", &ranked, "data"_a, "threads"_a, "top"_a, "wanted"_a)
      .def("drift", &drift_lines, "data"_a, "threads"_a, py::call_guard<py::gil_scoped_release>())
      .def(
          "range_warnings",
          [](const Model& model, const Data& data) {
            return range_warnings(detail::ModelAccess::predictor(model),
                                  detail::Sample(data.dataset.table, 1));
          },
          "data"_a);
}

}  // namespace dualfit::bindings
