// The module dualfit._core: conversions only.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "dualfit/dualfit.hpp"

namespace pybind11::detail {

template <>
struct type_caster<dualfit::Value> {
  PYBIND11_TYPE_CASTER(dualfit::Value, const_name("bool | float | str"));

  bool load(handle source, bool) {
    if (isinstance<bool_>(source)) {
      value = source.cast<bool>();
    } else if (isinstance<str>(source)) {
      value = source.cast<std::string>();
    } else if (isinstance<float_>(source) || isinstance<int_>(source)) {
      value = source.cast<double>();
    } else {
      return false;
    }
    return true;
  }

  static handle cast(const dualfit::Value& given, return_value_policy, handle) {
    return std::visit([](const auto& held) { return pybind11::cast(held).release(); }, given.data);
  }
};

/// A model's settings cross as the dict that the model file would hold, so no family is named here.
template <>
struct type_caster<dualfit::Architecture> {
  PYBIND11_TYPE_CASTER(dualfit::Architecture, const_name("dict[str, typing.Any]"));

  bool load(handle source, bool);
  static handle cast(dualfit::Architecture given, return_value_policy, handle);
};

}  // namespace pybind11::detail

namespace dualfit::bindings {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

/// A data set, and the arrays that it views.
struct Data {
  Dataset dataset;
  std::vector<py::object> owners;
};

/// These threads, and a poll that lets Ctrl-C through while the GIL is released.
Resources interruptible(int threads);

inline Doubles to_array(const std::vector<double>& values) {
  return Doubles(static_cast<py::ssize_t>(values.size()), values.data());
}

inline std::vector<double> to_list(const Doubles& array) {
  return {array.data(), array.data() + array.size()};
}

void bind_audit(py::module_& module);
void bind_bounds(py::module_& module);
void bind_cells(py::module_& module);
void bind_data(py::module_& module);
void bind_handover(py::module_& module);
void bind_measures(py::module_& module);
void bind_options(py::module_& module);
void bind_results(py::module_& module);
void bind_model(py::module_& module);
void bind_certificates(py::module_& module);
void bind_problem(py::module_& module);
void bind_saving(py::module_& module);
void bind_shards(py::module_& module);

}  // namespace dualfit::bindings
