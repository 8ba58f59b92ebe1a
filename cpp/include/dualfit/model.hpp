// A trained model. It is immutable and cheap to copy, and any number of threads may use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dualfit/certificate.hpp"
#include "dualfit/effects.hpp"
#include "dualfit/options.hpp"
#include "dualfit/result.hpp"

namespace dualfit {
namespace detail {
struct FitRecord;
struct ModelAccess;
struct Predictor;
}  // namespace detail

/// Where to write predictions, row by row. Any of these may be null.
struct Outputs {
  double* scores = nullptr;           ///< Model::outputs() for each row
  double* probabilities = nullptr;    ///< one for each row and class
  std::int32_t* decisions = nullptr;  ///< the index of the class that each row's scores choose
};

/// The caller's own text, which travels with a model. Keys that begin with "dualfit." are taken.
using Metadata = std::map<std::string, std::string>;

class Model {
 public:
  /// A move is a copy, so that no Model is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  /// Throws Error if the file is damaged, foreign or newer, and std::system_error if unreadable.
  static Model load(const std::string& path);
  /// The same, from the contents of a file.
  static Model from_bytes(std::string_view bytes);
  /// Replaces the file completely, or throws std::system_error and leaves it as it was.
  void save(const std::string& path) const;
  std::string to_bytes() const;

  /// What was asked for, with the defaults that the data settled filled in. In a loaded model a
  /// custom loss has its name but no code, and throws if it is called.
  const Specification& specification() const;
  const Task& task() const;
  const Architecture& architecture() const;
  const Solver& solver() const;
  /// False only for a model that a callback took in the middle of a solve.
  bool has_result() const;
  /// What is true of the model on its training rows.
  const Result& result() const&;
  Result result() const&&;
  /// Null unless the model was certified as it was trained, or given one by with_certificate.
  const Certificate* certificate() const;
  const Metadata& metadata() const;
  Model with_certificate(std::shared_ptr<const Certificate> certificate) const;
  Model with_metadata(Metadata metadata) const;

  /// The number of scores for a row: one for each of three or more classes, otherwise one.
  std::size_t outputs() const;
  /// Of two classes, one number: the positive class is predicted where its probability exceeds it.
  /// Of more, one for each: the class with the largest probability over its threshold is predicted.
  std::vector<double> thresholds() const;
  /// The columns that the model reads, and the features that it makes of them.
  std::vector<std::string> columns() const;
  std::vector<std::string> encoded_names() const;
  /// Whether a column held text in training, and the levels that it had.
  bool is_text(const std::string& column) const;
  std::vector<std::string> levels(const std::string& column) const;
  /// Linear models: for each output, a coefficient for each encoded name and then the intercept,
  /// in the units of the input.
  std::vector<double> coefficients() const;
  /// Additive models: their curves and surfaces.
  Effects effects() const;

  /// Columns are found by name. Returns warnings about levels that training never saw.
  /// For one row at a time, a Scorer is much faster.
  std::vector<std::string> predict(const Table& table, const Outputs& outputs,
                                   const Resources& resources = {}) const;
  /// The objective (without l2) and the constraints on these rows, with these rows' own groups.
  Evaluation evaluate(const Dataset& data, const Resources& resources = {}) const;
  /// The same, for any objective and constraints.
  Evaluation evaluate(const Dataset& data, const std::optional<Measure>& objective,
                      const std::vector<Constraint>& constraints,
                      const Resources& resources = {}) const;
  /// What holds in the population that these rows, or their units, were drawn from independently.
  /// If the model was trained with a unit, so must they have one: by default the same column.
  /// The model must never have seen them: training rows are refused where they can be recognised.
  Certificate certify(const Dataset& data, const CertifyOptions& options = {},
                      const Resources& resources = {}) const;
  /// The same, for any constraints that were chosen before the rows were seen.
  Certificate certify(const Dataset& data, const std::vector<Constraint>& constraints,
                      const CertifyOptions& options, const Resources& resources = {}) const;

 private:
  friend struct detail::ModelAccess;
  Model(std::shared_ptr<const detail::Predictor> predictor, detail::FitRecord record);
  Model with_record(detail::FitRecord record) const;

  std::shared_ptr<const detail::Predictor> predictor_;
  std::shared_ptr<const detail::FitRecord> record_;
};

}  // namespace dualfit
