#include "bindings.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;

/// A row of `width` numbers for each row of the data, written through one field of Outputs.
template <class T>
std::pair<py::array_t<T>, std::vector<std::string>> predict(const Model& model, const Data& data,
                                                            int threads, std::size_t width,
                                                            T* Outputs::* field) {
  py::array_t<T> array({data.dataset.table.rows, width});
  Outputs outputs;
  outputs.*field = array.mutable_data();
  std::vector<std::string> warnings;
  {
    const py::gil_scoped_release released;
    warnings = model.predict(data.dataset.table, outputs, interruptible(threads));
  }
  return {array, warnings};
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<EffectAxis>(module, "EffectAxis")
      .def_readonly("column", &EffectAxis::column)
      .def_readonly("knots", &EffectAxis::knots)
      .def_readonly("levels", &EffectAxis::levels)
      .def_readonly("others", &EffectAxis::others)
      .def_readonly("shares", &EffectAxis::shares);
  py::class_<Effect>(module, "Effect")
      .def_readonly("axes", &Effect::axes)
      .def_readonly("values", &Effect::values);
  py::class_<Effects>(module, "Effects")
      .def_readonly("terms", &Effects::terms)
      .def_readonly("intercepts", &Effects::intercepts);
  py::class_<Model>(module, "Model")
      .def_property_readonly("architecture",
                             [](const Model& model) { return model.architecture(); })
      .def_property_readonly("columns", &Model::columns)
      .def_property_readonly("encoded_names", &Model::encoded_names)
      .def("thresholds", [](const Model& model) { return to_array(model.thresholds()); })
      .def("coefficients", [](const Model& model) { return to_array(model.coefficients()); })
      .def("effects", &Model::effects)
      .def(
          "scores",
          [](const Model& model, const Data& data, int threads) {
            return predict(model, data, threads, model.outputs(), &Outputs::scores);
          },
          "data"_a, "threads"_a)
      .def(
          "probabilities",
          [](const Model& model, const Data& data, int threads) {
            return predict(model, data, threads, model.task().classes.size(),
                           &Outputs::probabilities);
          },
          "data"_a, "threads"_a)
      .def(
          "decisions",
          [](const Model& model, const Data& data, int threads) {
            return predict(model, data, threads, 1, &Outputs::decisions);
          },
          "data"_a, "threads"_a)
      .def(
          "evaluate",
          [](const Model& model, const Data& data, const std::optional<Measure>& objective,
             const std::vector<Constraint>& constraints, int threads) {
            return model.evaluate(data.dataset, objective, constraints, interruptible(threads));
          },
          "data"_a, "objective"_a, "constraints"_a, "threads"_a,
          py::call_guard<py::gil_scoped_release>());
}

}  // namespace dualfit::bindings
