// Certificates for the outputs of any model, once or batch by batch.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dualfit/certificate.hpp"
#include "dualfit/options.hpp"

namespace dualfit {

/// What a model gave for each row. Give those that the constraints need.
struct Answers {
  /// Indices into the classes. By default each row's most probable class.
  const double* decisions = nullptr;
  /// One for each row and class, as in Outputs.
  const double* probabilities = nullptr;
  const double* predictions = nullptr;  ///< a regressor's
};

/// As Model::certify. The table holds the columns that the constraints name, and the targets may be
/// null if none needs them. `y_range` here bounds the predictions too.
Certificate audit(const Task& task, const Dataset& data, const Answers& answers,
                  const std::vector<Constraint>& constraints, const CertifyOptions& options = {},
                  const Resources& resources = {});

/// Watches limits as batches arrive. It holds sums, and never rows.
class Monitor {
 public:
  explicit Monitor(std::vector<Constraint> constraints, CertifyOptions options = {});
  Monitor(Monitor&&) noexcept;
  Monitor& operator=(Monitor&&) noexcept;
  ~Monitor();

  /// As for `audit`, with one task throughout. A unit must lie within one batch. A batch that is
  /// refused changes nothing.
  void update(const Task& task, const Dataset& data, const Answers& answers,
              const Resources& resources = {});
  /// A line is undecided until the rows prove it violated, which it then stays. Its bound is the
  /// one that would prove that. However often this is read, the chance that a limit that holds is
  /// ever called violated is at most 1 - confidence.
  Certificate verdicts() const;

  std::string to_bytes() const;
  /// Goes on from what a monitor of the same constraints and options gave, and refuses any other.
  void restore(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dualfit
