#include "bindings.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;

/// Calls the `sum` and `gather` of a Python object.
class PythonTransport : public Transport {
 public:
  PythonTransport(py::object link, std::size_t rank) : link_(std::move(link)), rank_(rank) {}

  std::size_t rank() const override { return rank_; }

  void sum(double* values, std::size_t count) override {
    const py::gil_scoped_acquire gil;
    const auto total =
        link_.attr("sum")(Doubles(static_cast<py::ssize_t>(count), values)).cast<Doubles>();
    if (static_cast<std::size_t>(total.size()) != count)
      throw std::runtime_error("A sum came back with the wrong length.");
    std::copy_n(total.data(), count, values);
  }

  std::vector<std::string> gather(const std::string& message) override {
    const py::gil_scoped_acquire gil;
    return link_.attr("gather")(py::bytes(message)).cast<std::vector<std::string>>();
  }

 private:
  py::object link_;
  std::size_t rank_;
};

void make_shard(Data& data, const py::object& link, std::size_t rank,
                const std::vector<std::pair<std::size_t, std::size_t>>& pieces) {
  auto* transport = new PythonTransport(link, rank);
  data.owners.push_back(
      py::capsule(transport, [](void* held) { delete static_cast<PythonTransport*>(held); }));
  data.dataset.shard = {transport, {}};
  for (const auto& [first, rows] : pieces) data.dataset.shard.pieces.push_back({first, rows});
}

}  // namespace

void bind_shards(py::module_& module) {
  module.def("make_shard", &make_shard, "data"_a, "link"_a, "rank"_a, "pieces"_a);
}

}  // namespace dualfit::bindings
