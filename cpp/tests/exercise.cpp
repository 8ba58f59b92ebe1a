#include "exercise.hpp"

#include <set>

#include "dualfit/dualfit.hpp"
#include "io/contents.hpp"
#include "plan/grammar.hpp"

namespace {

constexpr std::size_t kExercisedRows = 8;

template <class Use>
void unless_refused(const Use& use) {
  try {
    use();
  } catch (const dualfit::Error&) {
    // A model may well overflow on these rows, or want other groups.
  }
}

/// The model's columns, and those that only its constraints read.
dualfit::Table table_for(const dualfit::Model& model) {
  static const double numbers[kExercisedRows] = {0, 1, 1, 0, -2.5, 40, 1, 0};
  dualfit::Table table(kExercisedRows);
  std::set<std::string> others;
  for (const dualfit::Constraint& constraint : model.specification().constraints) {
    dualfit::detail::each_measure(constraint.measure, [&](const dualfit::Measure& measure) {
      others.insert(measure.groups.begin(), measure.groups.end());
      for (const dualfit::Condition& condition : measure.conditions)
        others.insert(condition.column);
    });
  }
  for (const std::string& name : model.columns()) {
    others.erase(name);
    std::vector<std::string> levels = model.levels(name);
    for (std::size_t r = 0; levels.size() < kExercisedRows; ++r)
      levels.push_back(r < levels.size() ? levels[r] : "new");
    levels.resize(kExercisedRows);
    model.is_text(name) ? table.add_text(name, levels) : table.add_numbers(name, numbers);
  }
  static const std::int32_t codes[kExercisedRows] = {0, 0, 0, 0, 1, 1, 1, 1};
  for (const std::string& name : others) table.add_text(name, codes, {"north", "south"});
  return table;
}

}  // namespace

bool exercise(std::string_view contents) {
  std::optional<dualfit::Model> model;
  for (std::uint32_t format = dualfit::detail::kFormat; format > 0 && !model; --format)
    unless_refused([&] { model = dualfit::detail::read_contents(contents, format); });
  if (!model) return false;
  const std::string saved = model->to_bytes();
  if (dualfit::Model::from_bytes(saved).to_bytes() != saved)
    throw std::logic_error("a model changed on its way through a file");

  static const double targets[kExercisedRows] = {0, 1, 0, 1, 0, 1, 1, 0};
  const dualfit::Dataset data{table_for(*model), targets};
  std::vector<double> scores(kExercisedRows * model->outputs());
  const std::vector<dualfit::Field> ones(model->columns().size(), 1.0);
  model->encoded_names();
  unless_refused([&] { model->coefficients(); });
  unless_refused([&] { dualfit::Scorer(*model).predict(ones); });
  unless_refused([&] { model->predict(data.table, {scores.data()}, {1}); });
  unless_refused([&] { model->evaluate(data, {1}); });
  unless_refused([&] { model->certify(data, dualfit::CertifyOptions{}, {1}); });
  return true;
}
