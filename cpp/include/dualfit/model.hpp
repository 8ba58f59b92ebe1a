// A trained model. It is immutable and cheap to copy, and any number of threads may use it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "dualfit/options.hpp"
#include "dualfit/result.hpp"

namespace dualfit {
namespace detail {
struct Predictor;
}

/// Where to write predictions, row by row. Any of these may be null.
struct Outputs {
  double* scores = nullptr;           ///< Model::outputs() for each row
  double* probabilities = nullptr;    ///< one for each row and class
  std::int32_t* decisions = nullptr;  ///< the index of each row's most probable class
};

class Model {
 public:
  explicit Model(std::shared_ptr<const detail::Predictor> predictor);

  const Task& task() const;
  /// The number of scores for a row: one for each of three or more classes, otherwise one.
  std::size_t outputs() const;
  /// The architecture, with the defaults that the data settled filled in.
  const Architecture& architecture() const;
  /// The columns that the model reads, and the features that it makes of them.
  std::vector<std::string> columns() const;
  std::vector<std::string> encoded_names() const;
  /// Linear models: for each output, a coefficient for each encoded name and then the intercept,
  /// in the units of the input.
  std::vector<double> coefficients() const;

  /// Columns are found by name. Returns warnings about levels that training never saw.
  std::vector<std::string> predict(const Table& table, const Outputs& outputs,
                                   const Resources& resources = {}) const;
  /// The objective (without l2) and the constraints on these rows, with these rows' own groups.
  Evaluation evaluate(const Dataset& data, const std::optional<Measure>& objective,
                      const std::vector<Constraint>& constraints,
                      const Resources& resources = {}) const;

  const detail::Predictor& predictor() const { return *predictor_; }

 private:
  std::shared_ptr<const detail::Predictor> predictor_;
};

}  // namespace dualfit
