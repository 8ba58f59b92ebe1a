// What holds on unseen data, from rows that the model never saw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dualfit/measure.hpp"

namespace dualfit {

enum class Verdict {
  certified,  ///< the limit holds in the population
  violated,   ///< it does not
  undecided,  ///< these rows show neither
};

enum class BoundKind {
  finite_sample,  ///< valid for any number of rows; an approximate one is never certified
  approximate,    ///< by the normal approximation, since the loss or the weights have no range
  unavailable,    ///< there is nothing to compute it from
  proved,         ///< from the model's weights, for every input, at no cost in confidence
};

/// "certified", "violated" or "undecided".
const char* to_string(Verdict verdict);
/// "finite-sample", "approximate", "unavailable" or "proved".
const char* to_string(BoundKind kind);

/// The ranges and the tolerance are as in Declarations, and stand in for the model's own.
struct CertifyOptions {
  double confidence = 0.95;
  /// Here it speaks of the targets alone: it cannot make a model clip its predictions.
  std::optional<std::pair<double, double>> y_range = std::nullopt;
  std::map<std::string, std::pair<double, double>> x_bounds = {};
  std::optional<double> max_weight = std::nullopt;
  std::optional<double> equality_tol = std::nullopt;
  std::uint64_t seed = 0;  ///< of the order in which rows are read
};

/// One constraint, or one group's copy of a constraint with `by`.
struct CertificateLine {
  std::string name;
  std::size_t constraint = 0;  ///< its place in the list of constraints
  Relation relation = Relation::at_most;
  double limit = 0;
  double estimate = 0;
  /// The one-sided confidence bound that faces the limit; for `==`, the one that is farther from
  /// it.
  double bound = 0;
  Verdict verdict = Verdict::undecided;
  BoundKind kind = BoundKind::unavailable;
  std::size_t rows = 0;  ///< in the smallest set behind the estimate; units, if there are any
  /// If undecided: about how many rows in all would decide it, or 0 if that cannot be told.
  double rows_needed = 0;
  std::string advice;  ///< if undecided: why, and what would help
};

/// The lines hold together: the chance that any finite-sample bound is wrong is at most
/// 1 - confidence, and so is the chance that any verdict is.
struct Certificate {
  double confidence = 0.95;
  std::size_t rows = 0;  ///< all that were read
  std::vector<CertificateLine> lines;
  std::vector<std::string> warnings;  ///< what the caller should pass on
  std::vector<std::string> notes;     ///< what the bounds assume
  std::size_t units = 0;              ///< that the rows form; 0 if each row stands alone
  std::uint64_t subject = 0;          ///< tells which model Model::certify judged; it is not saved

  /// Whether there are lines, and every one is certified.
  bool passed() const {
    for (const CertificateLine& line : lines) {
      if (line.verdict != Verdict::certified) return false;
    }
    return !lines.empty();
  }
};

/// Asks a Problem to hold rows out, to train on the others, and to certify on those held out.
struct Holdout {
  /// Of the labelled rows, or of the units. By default half of up to 200,000, and a smaller share
  /// of more.
  std::optional<double> share = std::nullopt;
  CertifyOptions options = {};
};

}  // namespace dualfit
