#include "bindings.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::bindings {

Resources interruptible(int threads) {
  return {threads, [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

}  // namespace dualfit::bindings

PYBIND11_MODULE(_core, module) {
  using namespace dualfit;
  bindings::bind_bounds(module);
  bindings::bind_data(module);
  bindings::bind_measures(module);
  bindings::bind_options(module);
  bindings::bind_results(module);
  bindings::bind_model(module);
  bindings::bind_certificates(module);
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
