// A small table with every kind of column, and models of every kind on it.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "dualfit/dualfit.hpp"

namespace dl = dualfit;

struct People {
  explicit People(std::size_t rows = 300, unsigned seed = 0) : table(rows) {
    std::mt19937 engine(seed);
    const auto uniform = [&] { return static_cast<double>(engine()) / 4294967296.0; };
    for (std::size_t r = 0; r < rows; ++r) {
      age.push_back(20 + 50 * uniform());
      debt.push_back(uniform() < 0.1 ? NAN : static_cast<float>(uniform()));
      sex.emplace_back(uniform() < 0.5 ? "F" : "M");
      const char* const grades[] = {"1", "2", "3", "3", "3", "3", "3", "3", "3", "?"};
      grade.emplace_back(grades[engine() % 10]);
      amount.push_back((age[r] - 45) / 15 + (sex[r] == "M") + 2 * uniform() - 1.5);
      approved.push_back(amount[r] > 0);
      band.push_back((amount[r] > -0.6) + (amount[r] > 0.6));
    }
    table.add_numbers("age", age.data());
    table.add_numbers("debt", debt.data());
    table.add_text("sex", sex);
    table.add_text("grade", grade, "?").categorical = true;
  }
  People(const People&) = delete;

  /// 0 classes is regression.
  dl::Dataset data(std::size_t classes = 2) const {
    return {table, (classes == 0 ? amount : classes == 2 ? approved : band).data()};
  }
  std::vector<dl::Field> record(std::size_t r) const {
    return {age[r], debt[r], sex[r], grade[r] == "?" ? dl::Field() : dl::Field(grade[r])};
  }

  std::vector<double> age, amount, approved, band;
  std::vector<float> debt;
  std::vector<std::string> sex, grade;
  dl::Table table;
};

inline dl::Specification specify(dl::Architecture model,
                                 std::vector<dl::Constraint> constraints = {},
                                 std::size_t classes = 2) {
  dl::Specification specification;
  specification.task.classes = {"a", "b", "c"};
  specification.task.classes.resize(classes);
  specification.model = std::move(model);
  specification.constraints = std::move(constraints);
  specification.impute = true;
  return specification;
}

inline std::vector<dl::Architecture> architectures() {
  return {dl::Linear{},
          dl::Additive{2},
          dl::Kernel{"rbf", std::nullopt, 12},
          dl::Kernel{"laplacian", std::nullopt, 5},
          dl::Kernel{"polynomial", std::nullopt, 5},
          dl::MLP{{6}},
          dl::MLP{{33, 3}, "tanh"}};
}

/// Networks train briefly, since these tests also run unoptimised and under an emulator.
inline dl::Model train(const dl::Specification& specification, const dl::Dataset& data) {
  dl::Options options;
  if (std::holds_alternative<dl::MLP>(specification.model))
    options.solver = dl::Stochastic{8, 50, 0.03};
  return dl::Problem(specification, data).solve(options);
}

inline std::vector<double> scores_of(const dl::Model& model, const dl::Table& table) {
  std::vector<double> scores(table.rows * model.outputs());
  model.predict(table, {scores.data()});
  return scores;
}

/// The message of the Error that `action` throws, or nothing.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const dl::Error& error) {
    return error.what();
  }
  return "";
}

#define CHECK_REFUSED(expression, words)                              \
  do {                                                                \
    const std::string message = refusal([&] { (void)(expression); }); \
    CHECK_MESSAGE(message.find(words) != std::string::npos, message); \
  } while (false)
