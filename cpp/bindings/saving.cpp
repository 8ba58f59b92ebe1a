#include <system_error>

#include "bindings.hpp"
#include "io/contents.hpp"
#include "io/disk.hpp"
#include "model/family.hpp"

namespace dualfit::bindings {
namespace {

using detail::Archive;

template <class T>
py::object read_array(Archive& a) {
  std::vector<T> values;
  a.numbers(values);
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
py::object read_scalar(Archive& a) {
  T value{};
  a.scalar(value);
  return py::cast(value);
}

py::object to_python(Archive a) {
  using Kind = Archive::Kind;
  if (a.kind() == Kind::record) {
    py::dict fields;
    for (const std::string& key : a.keys()) fields[py::str(key)] = to_python(a.at(key));
    return fields;
  }
  if (a.kind() == Kind::list) {
    py::list items;
    for (std::size_t i = 0; i < a.items(0); ++i) items.append(to_python(a.item(i)));
    return items;
  }
  if (a.kind() == Kind::null) return py::none();
  if (a.kind() == Kind::flag) return read_scalar<bool>(a);
  if (a.kind() == Kind::real) return read_scalar<double>(a);
  if (a.kind() == Kind::text) return read_scalar<std::string>(a);
  if (a.kind() == Kind::natural) return read_scalar<std::uint64_t>(a);
  if (a.kind() == Kind::negative) return read_scalar<std::int64_t>(a);
  return a.holds<std::uint8_t>()    ? read_array<std::uint8_t>(a)
         : a.holds<std::uint32_t>() ? read_array<std::uint32_t>(a)
         : a.holds<float>()         ? read_array<float>(a)
                                    : read_array<double>(a);
}

/// All that `write` writes, defaults included.
py::object to_python(const Archive::Body& write) {
  py::object found;
  Archive::read(Archive::write(write, true), [&found](Archive& a) { found = to_python(a); });
  return found;
}

void from_python(Archive a, py::handle given) {
  const auto write = [&a](auto value) { a.scalar(value); };
  if (py::isinstance<py::dict>(given)) {
    a.record([&] {
      for (const auto& [key, value] : given.cast<py::dict>())
        from_python(a.at(key.cast<std::string>()), value);
    });
  } else if (py::isinstance<py::list>(given)) {
    const std::size_t count = a.items(py::len(given));
    for (std::size_t i = 0; i < count; ++i) from_python(a.item(i), given[py::int_(i)]);
  } else if (py::isinstance<py::array>(given)) {
    std::vector<double> values = to_list(given.cast<Doubles>());
    a.numbers(values);
  } else if (py::isinstance<py::int_>(given) && !py::isinstance<py::bool_>(given)) {
    write(given.cast<std::int64_t>());
  } else if (!given.is_none()) {
    std::visit(write, given.cast<Value>().data);
  }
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
  py::class_<detail::File>(module, "Lock");
  module.def(
      "try_lock", [](const py::object& folder) { return on_file(folder, detail::try_lock); },
      "folder"_a);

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
      .def("contents",
           [](const Model& model) {
             return py::dict(to_python([&](Archive& a) { detail::write_contents(a, model); }));
           })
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

namespace pybind11::detail {

using dualfit::Architecture;
using dualfit::detail::Archive;

bool type_caster<Architecture>::load(handle source, bool) {
  Archive::read(Archive::write([source](Archive& a) { dualfit::bindings::from_python(a, source); }),
                [this](Archive& a) { transfer(a, value); });
  return true;
}

handle type_caster<Architecture>::cast(Architecture given, return_value_policy, handle) {
  return dualfit::bindings::to_python([&given](Archive& a) { transfer(a, given); }).release();
}

}  // namespace pybind11::detail
