// Predicts for one record at a time, without allocating.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dualfit/model.hpp"

namespace dualfit {

/// One value of a record: a number, a view of some text, or (as std::nullopt or NaN) missing.
struct Field {
  Field() = default;
  Field(std::nullopt_t) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Field(Number value) : number(static_cast<double>(value)) {}
  Field(std::string_view value) : text(value) {}
  Field(const std::string& value) : text(value) {}
  Field(const char* value) {
    if (value) text = value;
  }

  double number = std::numeric_limits<double>::quiet_NaN();
  std::optional<std::string_view> text;
};

struct Prediction {
  /// A regressor's prediction, the logit of the second of two classes, or a score for each class.
  std::vector<double> scores;
  std::vector<double> probabilities;  ///< of each class
  std::int32_t decision = -1;         ///< the index of the class that the scores choose
  int unseen = 0;  ///< the fields with a level that training never saw, scored as average
};

/// It gives the same bits as Model::predict. Each thread needs its own; they share the weights.
class Scorer {
 public:
  /// Records will have their fields in the order of model.columns().
  explicit Scorer(const Model& model);
  /// Records will have these columns. Those that the model does not read are skipped.
  Scorer(const Model& model, const std::vector<std::string>& columns);
  Scorer(Scorer&&) noexcept;
  Scorer& operator=(Scorer&&) noexcept;
  ~Scorer();

  /// The prediction lives until the next call.
  const Prediction& predict(const Field* record, std::size_t fields);
  const Prediction& predict(Reals record, std::size_t fields);
  const Prediction& predict(std::initializer_list<Field> record) {
    return predict(record.begin(), record.size());
  }
  const Prediction& predict(const std::vector<Field>& record) {
    return predict(record.data(), record.size());
  }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dualfit
