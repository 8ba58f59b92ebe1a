#include "bindings.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::bindings {

Resources interruptible(int threads) {
  return {threads, [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

namespace {

/// Any other Error is a plain ValueError.
void raise_with_place(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const Error::Place& place = error.place;
    if (!place.row && !place.column) throw;
    const std::string text = error.what();
    const py::object kind = py::module_::import("dualfit._base.errors").attr("DataError");
    const std::size_t begin = place.row_begin, end = place.row_end;
    py::set_error(kind, kind(text.substr(0, begin), place.row, text.substr(end), place.column,
                             text.substr(begin, end - begin)));
  }
}

}  // namespace
}  // namespace dualfit::bindings

PYBIND11_MODULE(_core, module) {
  using namespace dualfit;
  pybind11::register_local_exception_translator(bindings::raise_with_place);
  bindings::bind_bounds(module);
  bindings::bind_data(module);
  bindings::bind_measures(module);
  bindings::bind_options(module);
  bindings::bind_results(module);
  bindings::bind_model(module);
  bindings::bind_cells(module);
  bindings::bind_handover(module);
  bindings::bind_certificates(module);
  bindings::bind_audit(module);
  bindings::bind_problem(module);
  bindings::bind_saving(module);
  bindings::bind_shards(module);
  module.def("instruction_set", [] { return std::string(simd::kernels().name); });
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const simd::Kernels* table : simd::usable_kernels()) names.emplace_back(table->name);
    return names;
  });
}
