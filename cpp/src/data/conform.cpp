#include "data/conform.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "data/levels.hpp"

namespace dualfit::detail {
namespace {

bool counts(const Dataset& data, std::size_t row) {
  return !data.weights || row + data.unlabeled >= data.table.rows || data.weights[row] != 0;
}

void read_text(const Dataset& data, Column& column, const NumberForm& trained) {
  const std::size_t rows = data.table.rows;
  std::vector<std::size_t> uses(column.levels.size(), 0);
  for (std::size_t r = 0; r < rows; ++r) {
    const std::int32_t code = column.codes[r];
    if (code >= count_of(uses)) return;  // Sample refuses a broken table
    if (code >= 0) uses[code] += counts(data, r);
  }
  std::string scratch;
  std::vector<Written> written;
  Survey survey;
  for (std::size_t k = 0; k < uses.size(); ++k)
    survey.add(written.emplace_back(read_written(column.levels[k], scratch)), uses[k]);
  const NumberForm form = survey.settle(trained);
  const auto values = std::make_shared<std::vector<double>>(rows, kNaN);
  for (std::size_t r = 0; r < rows; ++r) {
    const std::int32_t code = column.codes[r];
    if (code < 0 || !counts(data, r)) continue;
    const Reading reading = read_number(written[code], form);
    if (reading.problem)
      refuse_reading(column.name, "the text " + quote(column.levels[code]), reading.problem, r);
    (*values)[r] = reading.value;
  }
  column.kind = Column::Kind::numbers, column.levels.clear();
  column.values = values->data(), column.stride = 1, column.owner = values;
}

void check_percentages(const Dataset& data, const Column& column, const NumberForm& form) {
  for (std::size_t r = 0; r < data.table.rows; ++r) {
    const double number = column.values[static_cast<std::ptrdiff_t>(r) * column.stride];
    if (const char* problem = read_number(number, form).problem; problem && counts(data, r))
      refuse_reading(column.name, number_text(number), problem, r);
  }
}

void respell(Column& column, const ColumnTransform& trained) {
  LevelIndex index(trained);
  for (std::string& level : column.levels) {
    const int category = index.find(level);
    if (category >= 0 && category < count_of(trained.levels)) level = trained.levels[category];
  }
}

/// Booleans in a column of yes and no become those levels, so that they make the same groups.
void name_flags(std::size_t rows, Column& column, const ColumnTransform& trained) {
  if (trained.levels.size() != 2 || parse_number(trained.levels[0])) return;
  LevelIndex index(trained);
  index.prepare();
  const auto codes = std::make_shared<std::vector<std::int32_t>>(rows, -1);
  for (std::size_t r = 0; r < rows; ++r) {
    const double number = column.values[static_cast<std::ptrdiff_t>(r) * column.stride];
    if (std::isnan(number)) continue;
    if (((*codes)[r] = index.find(number)) != 0 && (*codes)[r] != 1) return;
  }
  column.kind = Column::Kind::text, column.levels = trained.levels;
  column.codes = codes->data(), column.owner = codes;
}

}  // namespace

NumberForm form_of(const ColumnTransform& column, const NumberForms& forms) {
  const auto found = forms.find(column.name);
  NumberForm form = found == forms.end() ? NumberForm{} : found->second;
  // A column of 0 and 1 is left as it is, but so is any that has curves.
  const auto is_flag = [](double number) { return number == 0 || number == 1; };
  form.flags =
      column.center == 0 && is_flag(column.factor) &&
      (!column.curves || (column.curves->knots.size() == 2 && is_flag(column.curves->knots[0])));
  return form;
}

Dataset conform(Dataset data, const Encoding& encoding, const NumberForms& forms) {
  std::unordered_map<std::string_view, const ColumnTransform*> seen;
  for (Column& column : data.table.columns) {
    const bool text = column.kind == Column::Kind::text && column.codes;
    const auto form = forms.find(column.name);
    if (!text && form != forms.end() && form->second.symbol == "%" && column.values.data)
      check_percentages(data, column, form->second);
    if (!text && !(data.targets && column.kind == Column::Kind::numbers && column.values.data))
      continue;
    if (seen.empty()) {
      for (const ColumnTransform& each : encoding.columns) seen.emplace(each.name, &each);
    }
    const auto trained = seen.find(column.name);
    if (!text) {
      if (trained != seen.end()) name_flags(data.table.rows, column, *trained->second);
    } else if (trained == seen.end()) {
      if (form != forms.end()) read_text(data, column, form->second);
    } else if (!trained->second->text) {
      read_text(data, column, form_of(*trained->second, forms));
    } else if (data.targets) {  // a prediction has no groups
      respell(column, *trained->second);
    }
  }
  return data;
}

void refuse_reading(const std::string& column, const std::string& value, const char* problem,
                    std::size_t row) {
  fail("Column ", ColumnAt{column}, " held numbers in training, but ", value, " in ", RowAt{row},
       " ", problem);
}

}  // namespace dualfit::detail
