// The C++ side of tests/export/test_cpp_peer.py, on the Adult table.
//
//   dualfit_peer train linear|kernel|mlp TRAIN.csv MODEL
//   dualfit_peer score MODEL TEST.csv    prints each row's label and probability, then allocations
#include <cstdio>

#include "records.hpp"

namespace {

namespace dl = dualfit;

void train(const std::string& kind, const Records& records, const std::string& path) {
  const std::size_t rows = records.rows.size(), last = records.names.size() - 1;
  dl::Table table(rows);
  std::vector<std::vector<double>> numbers(last + 1);
  for (std::size_t j = 0; j < last; ++j) {
    std::vector<std::string> cells;
    for (const auto& row : records.rows) cells.push_back(row[j]);
    if (!records.numeric(j)) {
      table.add_text(records.names[j], cells);
      continue;
    }
    for (const std::string& cell : cells) numbers[j].push_back(std::stod(cell));
    table.add_numbers(records.names[j], numbers[j].data());
  }
  for (const auto& row : records.rows) numbers[last].push_back(row[last] == ">50K");

  dl::Specification wanted;
  wanted.task.classes = {"<=50K", ">50K"};
  wanted.ignore = {"fnlwgt"};
  wanted.seed = 7;
  wanted.objective = dl::log_loss() + 0.1 * dl::log_loss().where("age", dl::between(17, 30));
  wanted.constraints = {dl::demographic_parity("sex") <= 0.1,
                        dl::log_loss().label(">50K").by("sex") <= 1.5};
  dl::Options options;
  if (kind == "kernel") wanted.model = dl::Kernel{"rbf", std::nullopt, 40};
  if (kind == "mlp") wanted.model = dl::MLP{{32}}, options.solver = dl::Stochastic{5};
  dl::Problem(wanted, {table, numbers[last].data()}).solve(options).save(path);
}

void score(const dl::Model& model, const Records& records) {
  dl::Scorer scorer(model, records.names);
  std::size_t made = 0;
  for (std::size_t r = 0; r < records.rows.size(); ++r) {
    const std::size_t at_start = allocations;
    const std::vector<dl::Field> record = records.fields(r);
    const std::size_t before = allocations;
    if (before == at_start) throw std::logic_error("allocations are not being counted");
    const dl::Prediction& found = scorer.predict(record);
    made += allocations - before;
    const auto& label = std::get<std::string>(model.task().classes[found.decision].data);
    std::printf("%s %a\n", label.c_str(), found.probabilities[1]);
  }
  std::printf("allocations %zu\n", made);
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> given(arguments + 1, arguments + count);
  if (given.at(0) == "train") train(given.at(1), Records(given.at(2)), given.at(3));
  if (given.at(0) == "score") score(dl::Model::load(given.at(1)), Records(given.at(2)));
}
