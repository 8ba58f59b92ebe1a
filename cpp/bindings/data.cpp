#include "bindings.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;

template <class T>
bool holds(const py::array& array) {
  return py::isinstance<py::array_t<T>>(array);
}

Reals reals(Data& data, const py::array& array) {
  data.owners.push_back(array);
  if (holds<float>(array)) return static_cast<const float*>(array.data());
  if (holds<double>(array)) return static_cast<const double*>(array.data());
  throw py::type_error("Expected an array of float32 or float64.");
}

Indices indices(Data& data, const py::array& array) {
  data.owners.push_back(array);
  if (holds<std::int32_t>(array)) return static_cast<const std::int32_t*>(array.data());
  if (holds<std::int64_t>(array)) return static_cast<const std::int64_t*>(array.data());
  throw py::type_error("Expected an array of int32 or int64.");
}

std::ptrdiff_t stride(const py::array& array, int axis) {
  return array.strides(axis) / array.itemsize();
}

void check_length(const py::array& array, std::size_t rows, const std::string& what) {
  if (array.ndim() == 1 && static_cast<std::size_t>(array.size()) == rows) return;
  throw Error(what + " has " + std::to_string(array.size()) + " rows, but X has " +
              std::to_string(rows) +
              ". Rows are matched by position, so their numbers must be equal.");
}

Data dense(const py::array& matrix) {
  Data data;
  data.dataset.table = Table::dense(reals(data, matrix), matrix.shape(0), matrix.shape(1),
                                    stride(matrix, 0), stride(matrix, 1));
  return data;
}

Data sparse(std::size_t width, const py::array& starts, const py::array& columns,
            const py::array& values) {
  Data data;
  const SparseRows matrix{indices(data, starts), indices(data, columns), reals(data, values),
                          width};
  for (py::ssize_t r = 0; r < starts.size(); ++r) {
    if (matrix.starts[r] > std::min(columns.size(), values.size()))
      throw Error("The sparse matrix has fewer entries than it claims.");
  }
  data.dataset.table = Table::sparse(starts.size() - 1, matrix);
  return data;
}

void set_targets(Data& data, const std::optional<Doubles>& targets,
                 const std::optional<Doubles>& weights, std::size_t unlabeled) {
  const std::size_t rows = data.dataset.table.rows - unlabeled;
  if (targets) {
    check_length(*targets, rows, "y");
    data.owners.push_back(*targets);
    data.dataset.targets = targets->data();
  }
  data.dataset.unlabeled = unlabeled;
  if (!weights) return;
  check_length(*weights, rows, "sample_weight");
  data.owners.push_back(*weights);
  data.dataset.weights = weights->data();
}

}  // namespace

void bind_data(py::module_& module) {
  py::class_<Data>(module, "Data")
      .def(py::init([](std::size_t rows) { return Data{{Table(rows)}, {}}; }), "rows"_a)
      .def_static("dense", &dense, "matrix"_a)
      .def_static("sparse", &sparse, "width"_a, "starts"_a, "columns"_a, "values"_a)
      .def_property_readonly("rows", [](const Data& data) { return data.dataset.table.rows; })
      .def_property_readonly("names",
                             [](const Data& data) {
                               std::vector<std::string> names;
                               for (const Column& column : data.dataset.table.columns)
                                 names.push_back(column.name);
                               return names;
                             })
      .def(
          "rename",
          [](Data& data, const std::vector<std::string>& names) {
            for (std::size_t j = 0; j < names.size(); ++j)
              data.dataset.table.columns.at(j).name = names[j];
          },
          "names"_a)
      .def(
          "add_numbers",
          [](Data& data, const std::string& name, const py::array& values, bool sensitive) {
            check_length(values, data.dataset.table.rows, sensitive ? "sensitive_features" : name);
            data.dataset.table.add_numbers(name, reals(data, values), stride(values, 0)).sensitive =
                sensitive;
          },
          "name"_a, "values"_a, "sensitive"_a)
      .def(
          "add_text",
          [](Data& data, const std::string& name,
             const py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>& codes,
             std::vector<std::string> levels, bool categorical, bool sensitive) {
            check_length(codes, data.dataset.table.rows, sensitive ? "sensitive_features" : name);
            data.owners.push_back(codes);
            Column& column = data.dataset.table.add_text(name, codes.data(), std::move(levels));
            column.categorical = categorical;
            column.sensitive = sensitive;
          },
          "name"_a, "codes"_a, "levels"_a, "categorical"_a, "sensitive"_a)
      .def(
          "set_unit", [](Data& data, const std::string& name) { data.dataset.unit = name; },
          "name"_a)
      .def(
          "set_exposure",
          [](Data& data, const Doubles& exposure, const std::string& name) {
            check_length(exposure, data.dataset.table.rows - data.dataset.unlabeled, "exposure");
            data.dataset = with_exposure(data.dataset, exposure.data(), name);
          },
          "exposure"_a, "name"_a)
      .def("set_targets", &set_targets, "targets"_a, "weights"_a, "unlabeled"_a);
}

}  // namespace dualfit::bindings
