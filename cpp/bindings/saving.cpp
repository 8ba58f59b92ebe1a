#include <system_error>

#include "bindings.hpp"
#include "io/disk.hpp"
#include "io/plain.hpp"
#include "model/record.hpp"

namespace dualfit::bindings {
namespace {

template <class T>
py::array_t<T> copied(const std::vector<T>& values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

/// Under the names that the model file uses.
py::dict plain_parts(const Model& model) {
  using namespace py::literals;
  const detail::PlainModel plain = detail::to_plain(detail::ModelAccess::predictor(model));
  const detail::PlainEncoding& encoding = plain.encoding;
  py::list layers;
  for (const detail::PlainLayer& layer : plain.layers)
    layers.append(py::make_tuple(copied(layer.weights), copied(layer.biases)));
  py::object landmarks = py::none();
  if (const auto& rows = plain.landmarks)
    landmarks = py::make_tuple(copied(rows->values), copied(rows->features), copied(rows->starts));
  return py::dict("names"_a = encoding.names, "levels"_a = encoding.levels,
                  "missing_feature"_a = copied(encoding.missing_feature),
                  "fill"_a = copied(encoding.fill), "center"_a = copied(encoding.center),
                  "factor"_a = copied(encoding.factor), "layers"_a = layers,
                  "landmarks"_a = landmarks, "head"_a = copied(plain.head),
                  "intercepts"_a = copied(plain.intercepts));
}

/// Raises OSError as `open` would, with the path as the caller gave it.
template <class Action>
auto on_file(const py::object& path, const Action& action) {
  const auto encoded = py::module_::import("os").attr("fsencode")(path).cast<std::string>();
  try {
    const py::gil_scoped_release released;
    return action(encoded);
  } catch (const std::system_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path.ptr());
    throw py::error_already_set();
  }
}

}  // namespace

void bind_saving(py::module_& module) {
  using namespace py::literals;
  using detail::Replacement;
  py::class_<Replacement>(module, "Replacement")
      .def(py::init([](const py::object& path) {
             return on_file(path, [](const std::string& name) { return new Replacement(name); });
           }),
           "path"_a)
      .def_property_readonly("descriptor", &Replacement::descriptor)
      .def(
          "commit",
          [](Replacement& file, const py::object& path) {
            on_file(path, [&file](const std::string&) { file.commit(); });
          },
          "path"_a)
      .def("discard", &Replacement::discard);

  py::reinterpret_borrow<py::class_<Model>>(module.attr("Model"))
      .def_property_readonly("specification", &Model::specification)
      .def_property_readonly("solver", [](const Model& model) { return model.solver(); })
      .def_property_readonly("result",
                             [](const Model& model) {
                               return model.has_result() ? std::optional(model.result())
                                                         : std::nullopt;
                             })
      .def_property_readonly("metadata", &Model::metadata)
      .def("with_metadata", &Model::with_metadata, "metadata"_a)
      .def("with_custom_losses", &with_custom_losses, "objective"_a, "constraints"_a)
      .def("plain_parts", &plain_parts)
      .def("to_bytes", [](const Model& model) { return py::bytes(model.to_bytes()); })
      .def_static(
          "from_bytes",
          [](const py::bytes& saved) { return Model::from_bytes(std::string_view(saved)); },
          "saved"_a)
      .def(
          "save",
          [](const Model& model, const py::object& path) {
            on_file(path, [&model](const std::string& name) { model.save(name); });
          },
          "path"_a)
      .def_static(
          "load", [](const py::object& path) { return on_file(path, &Model::load); }, "path"_a);
}

}  // namespace dualfit::bindings
