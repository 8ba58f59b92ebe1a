// A scorer is a table of one row, bound to the model once, so it runs the code that batches run.
#include "dualfit/scorer.hpp"

#include <cmath>

#include "base/fold.hpp"
#include "base/text.hpp"
#include "data/conform.hpp"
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
  LevelIndex levels;
  NumberForm form;
};

void put_number(Slot& slot, const Field& field, std::string& scratch) {
  Reading reading = read_number(field.number, slot.form);
  if (field.text) {
    const Written written = read_written(*field.text, scratch);
    Survey survey;
    survey.add(written);
    reading = read_number(written, survey.settle(slot.form));
  }
  if (reading.problem) {
    refuse_reading(slot.column->name,
                   field.text ? "the text " + quote(*field.text) : number_text(field.number),
                   reading.problem, 0);
  }
  *slot.number = reading.value;
}

/// Returns whether the field is a level that training never saw.
bool put_level(Slot& slot, const Field& field) {
  const ColumnTransform& column = *slot.column;
  const int category = field.text ? slot.levels.find(*field.text) : slot.levels.find(field.number);
  if (category < LevelIndex::kUnseen)
    refuse_level(column, field.text ? quote(*field.text) : number_text(field.number), category, 0);
  const int stranger = count_of(column.levels);
  *slot.code = category < 0 ? stranger : category < stranger + column.pooled ? category : -1;
  return category < 0;
}

/// The column's levels, and then one that is none of them.
std::vector<std::string> with_unseen(std::vector<std::string> levels) {
  std::size_t longest = 0;
  for (const std::string& level : levels) longest = std::max(longest, level.size());
  levels.emplace_back(longest + 1, '\1');
  return levels;
}

template <class T>
void reserve(Reader<T>& reader, const Layout& layout) {
  const std::size_t entries = layout.width - layout.stride + simd::kPad;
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
    scratch.reserve(kLongestNumber + kFoldSlack);
    reserve(workspace.features.reader, design.encoding().layout);
    reserve(workspace.features.single_reader, design.encoding().layout);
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
      slots.push_back({&column, index.find(column.name, "the model uses"), &numbers[c], &codes[c],
                       LevelIndex(column), form_of(column, ModelAccess::record(model).forms)});
      numbers[c] = column.center;
      column.text ? table.add_text(column.name, &codes[c], with_unseen(column.levels))
                  : table.add_numbers(column.name, &numbers[c], count_of(numbers));
      if (column.text) slots[c].levels.prepare();
    }
    return table;
  }

  template <class Record>
  const Prediction& predict(const Record& record, std::size_t count) {
    if (count != fields) fail("The record has ", count, " fields, but should have ", fields, ".");
    prediction.unseen = 0;
    for (Slot& slot : slots) {
      if (slot.column->text) {
        prediction.unseen += put_level(slot, record[slot.field]);
      } else {
        put_number(slot, record[slot.field], scratch);
      }
    }
    ModelAccess::predictor(model).predict(design, {0, 1}, workspace, outputs);
    return prediction;
  }

  Model model;
  std::size_t fields;
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
  std::vector<Slot> slots;
  std::string scratch;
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
