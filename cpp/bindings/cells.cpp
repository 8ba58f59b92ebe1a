#include "data/file_column.hpp"

#include "base/fold.hpp"
#include "bindings.hpp"
#include "data/conform.hpp"
#include "data/levels.hpp"
#include "model/predictor.hpp"
#include "model/record.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using namespace detail;
using Codes = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;
using Positions = py::array_t<std::int32_t>;
using Bytes = py::array_t<std::uint8_t, py::array::c_style>;

template <class T>
py::array_t<T> one_for_each(const FileColumn& cells) {
  return py::array_t<T>(static_cast<py::ssize_t>(cells.size()));
}

void add_spans(FileColumn& cells, const Bytes& bytes, const Positions& starts,
               const Positions& ends, int gap) {
  if (starts.size() != ends.size() || starts.strides(0) != ends.strides(0))
    throw Error("Each cell needs a start and an end.");
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  cells.add({all, starts.data(), ends.data(), static_cast<std::size_t>(starts.size()),
             starts.strides(0) / starts.itemsize(), gap});
}

void add_texts(FileColumn& cells, const std::vector<std::string_view>& texts) {
  for (const std::string_view text : texts) {
    const std::int32_t span[] = {0, static_cast<std::int32_t>(text.size())};
    cells.add({text, span, span + 1, 1});
  }
}

py::tuple breaks(const py::bytes& given, char separator) {
  const std::string_view text = given;
  Codes places(static_cast<py::ssize_t>(text.size() + 1));
  const auto [count, lines] = find_breaks(text, separator, places.mutable_data());
  return py::make_tuple(places[py::slice(0, static_cast<py::ssize_t>(count), 1)], lines);
}

std::vector<int> categories(const ColumnTransform& column, const std::vector<std::string>& texts) {
  LevelIndex index(column);
  std::vector<int> found;
  for (const std::string& text : texts) found.push_back(index.find(text));
  return found;
}

py::bytes lines(
    const std::vector<std::pair<py::array, std::optional<std::vector<std::string>>>>& given) {
  std::vector<OutputColumn> columns;
  std::vector<py::array> owners;
  for (const auto& [values, texts] : given) {
    if (values.size() != given[0].first.size()) throw Error("The columns differ in length.");
    const void* data =
        owners.emplace_back(texts ? py::array(Codes(values)) : py::array(Doubles(values))).data();
    columns.push_back(texts ? OutputColumn{nullptr, static_cast<const std::int32_t*>(data), *texts}
                            : OutputColumn{static_cast<const double*>(data), nullptr, {}});
  }
  return join_rows(columns, given.at(0).first.size());
}

void bind_written(py::module_& module) {
  py::class_<NumberForm>(module, "NumberForm")
      .def(py::init<std::string, std::string, double, bool>(), "decimal"_a = "", "symbol"_a = "",
           "bare_limit"_a = 0.0, "flags"_a = false)
      .def_readwrite("decimal", &NumberForm::decimal)
      .def_readonly("symbol", &NumberForm::symbol)
      .def_readonly("bare_limit", &NumberForm::bare_limit)
      .def_readonly("flags", &NumberForm::flags)
      .def(py::pickle(
          [](const NumberForm& x) {
            return std::tuple(x.decimal, x.symbol, x.bare_limit, x.flags);
          },
          [](const std::tuple<std::string, std::string, double, bool>& state) {
            return std::apply([](auto... parts) { return NumberForm{parts...}; }, state);
          }));
  py::class_<Survey>(module, "Survey")
      .def_readonly("rows", &Survey::rows)
      .def_readonly("symbol", &Survey::symbol)
      .def_property_readonly("decimal", &Survey::decimal)
      .def("settle", &Survey::settle, "trained"_a);
  module.def("fold", &folded, "text"_a);
  module.def("means_missing", &means_missing, "key"_a);
  module.def(
      "match_levels",
      [](std::vector<std::string> levels, const std::vector<std::string>& texts) {
        ColumnTransform column;
        column.text = column.missing_feature = true, column.levels = std::move(levels);
        return categories(column, texts);
      },
      "levels"_a, "texts"_a);
}

void bind_schema(py::class_<Model> model) {
  model
      .def(
          "categories",
          [](const Model& own, std::size_t column, const std::vector<std::string>& texts) {
            return categories(ModelAccess::predictor(own).encoding->columns.at(column), texts);
          },
          "column"_a, "texts"_a)
      .def_property_readonly(
          "forms",
          [](const Model& own) {
            NumberForms forms = ModelAccess::record(own).forms;
            for (const auto& column : ModelAccess::predictor(own).encoding->columns) {
              if (!column.text) forms[column.name] = form_of(column, forms);
            }
            return forms;
          })
      .def(
          "with_forms",
          [](const Model& own, NumberForms forms) {
            FitRecord record = ModelAccess::record(own);
            record.forms = std::move(forms);
            return ModelAccess::with_record(own, std::move(record));
          },
          "forms"_a);
}

}  // namespace

void bind_cells(py::module_& module) {
  bind_written(module);
  bind_schema(py::reinterpret_borrow<py::class_<Model>>(module.attr("Model")));
  py::class_<FileColumn>(module, "FileColumn")
      .def(py::init<>())
      .def("add_spans", &add_spans, "bytes"_a, "starts"_a, "ends"_a, "gap"_a)
      .def("add_texts", &add_texts, "texts"_a)
      .def("cut", &FileColumn::cut, "rows"_a)
      .def("__len__", &FileColumn::size)
      .def("at", &FileColumn::at, "row"_a)
      .def("survey", &FileColumn::survey)
      .def("kinds",
           [](const FileColumn& cells) {
             auto kinds = one_for_each<std::uint8_t>(cells);
             cells.kinds(kinds.mutable_data());
             return kinds;
           })
      .def(
          "numbers",
          [](const FileColumn& cells, const NumberForm& form) {
            auto values = one_for_each<double>(cells);
            const auto [row, problem] = cells.numbers(form, values.mutable_data());
            return std::tuple(values, row, std::string(problem ? problem : ""));
          },
          "form"_a)
      .def("distinct", [](const FileColumn& cells) {
        auto codes = one_for_each<std::int32_t>(cells);
        auto [texts, rows] = cells.distinct(codes.mutable_data());
        return std::tuple(codes, std::move(texts), std::move(rows));
      });
  module.def("find_breaks", &breaks, "text"_a, "separator"_a);
  module.def("join_rows", &lines, "columns"_a);
}

}  // namespace dualfit::bindings
