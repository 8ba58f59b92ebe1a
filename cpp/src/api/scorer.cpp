// A scorer is a table of one row, bound to the model once, so it runs the code that batches run.
#include "dualfit/scorer.hpp"

#include <cmath>
#include <unordered_map>

#include "base/text.hpp"
#include "data/level.hpp"
#include "model/predictor.hpp"
#include "model/record.hpp"

namespace dualfit {
namespace {

using namespace detail;

/// Where one field of a record goes.
struct Slot {
  const ColumnTransform* column;
  std::size_t field;
  double* number;
  std::int32_t* code;
  std::unordered_map<std::string_view, std::int32_t> by_text;
  std::unordered_map<double, std::int32_t> by_number;
};

template <class Key>
std::int32_t code_of(const std::unordered_map<Key, std::int32_t>& codes, Key key, int unseen) {
  const auto found = codes.find(key);
  return found == codes.end() ? unseen : found->second;
}

/// Returns whether the field is a level that training never saw.
bool put(const Slot& slot, const Field& field) {
  const ColumnTransform& column = *slot.column;
  if (!column.text) {
    if (field.text) {
      fail("Column ", quote(column.name), " held numbers in training, but is text here, with ",
           quote(*field.text), ". Convert it to a number.");
    }
    *slot.number = field.number;
    return false;
  }
  const int unseen = count_of(column.levels);
  *slot.code = field.text                 ? code_of(slot.by_text, *field.text, unseen)
               : std::isnan(field.number) ? -1
                                          : code_of(slot.by_number, field.number, unseen);
  return *slot.code == unseen || (*slot.code < 0 && !column.missing_feature);
}

/// The column's levels, and then one that is none of them.
std::vector<std::string> with_unseen(std::vector<std::string> levels) {
  std::size_t longest = 0;
  for (const std::string& level : levels) longest = std::max(longest, level.size());
  levels.emplace_back(longest + 1, '?');
  return levels;
}

template <class T>
void reserve(Reader<T>& reader, std::size_t columns) {
  const std::size_t entries = 2 * columns + simd::kPad;  // a number may bring its indicator
  reader.entries.reserve(entries);
  reader.plain.index.reserve(entries);
  reader.plain.value.reserve(entries);
}

}  // namespace

struct Scorer::State {
  State(const Model& given, const std::vector<std::string>& names)
      : model(given),
        fields(names.size()),
        numbers(ModelAccess::predictor(model).encoding->columns.size()),
        codes(numbers.size()),
        sample(bind(names), 1),
        design(*ModelAccess::predictor(model).encoding, sample) {
    prediction.scores.resize(model.outputs());
    prediction.probabilities.resize(model.task().classes.size());
    outputs.scores = prediction.scores.data();
    if (!model.task().classes.empty())
      outputs = {outputs.scores, prediction.probabilities.data(), &prediction.decision};
    // Buffers get their full size now, so that not even the first record allocates.
    reserve(workspace.features.reader, numbers.size());
    reserve(workspace.features.single_reader, numbers.size());
    ModelAccess::predictor(model).predict(design, {0, 1}, workspace, outputs);
  }

  Table bind(const std::vector<std::string>& names) {
    Table record;
    for (const std::string& name : names) record.add_numbers(name, {});
    const ColumnIndex index(record);
    const Encoding& encoding = *ModelAccess::predictor(model).encoding;
    Table table(1);
    for (std::size_t c = 0; c < numbers.size(); ++c) {
      const ColumnTransform& column = encoding.columns[c];
      slots.push_back(
          {&column, index.find(column.name, "the model uses"), &numbers[c], &codes[c], {}, {}});
      numbers[c] = column.center;
      column.text ? table.add_text(column.name, &codes[c], with_unseen(column.levels))
                  : table.add_numbers(column.name, &numbers[c], count_of(numbers));
      for (int level = 0; level < count_of(column.levels); ++level) {
        slots[c].by_text[column.levels[level]] = level;
        if (const auto number = level_number(column.levels[level]))
          slots[c].by_number[*number] = level;
      }
    }
    return table;
  }

  template <class Record>
  const Prediction& predict(const Record& record, std::size_t count) {
    if (count != fields) fail("The record has ", count, " fields, but should have ", fields, ".");
    prediction.unseen = 0;
    for (const Slot& slot : slots) prediction.unseen += put(slot, record[slot.field]);
    ModelAccess::predictor(model).predict(design, {0, 1}, workspace, outputs);
    return prediction;
  }

  Model model;
  std::size_t fields;
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
  std::vector<Slot> slots;
  Sample sample;
  Design design;
  Predictor::Workspace workspace;
  Prediction prediction;
  Outputs outputs;
};

Scorer::Scorer(const Model& model) : Scorer(model, model.columns()) {}
Scorer::Scorer(const Model& model, const std::vector<std::string>& columns)
    : state_(std::make_unique<State>(model, columns)) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

const Prediction& Scorer::predict(const Field* record, std::size_t fields) {
  if (!record) fail("The record points to no data.");
  return state_->predict(record, fields);
}

const Prediction& Scorer::predict(Reals record, std::size_t fields) {
  if (!record.data) fail("The record points to no data.");
  return state_->predict(record, fields);
}

}  // namespace dualfit
