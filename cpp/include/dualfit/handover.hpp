// What a model's reviewers and users ask of it: why a row got its score, and whether the rows have
// changed since training.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dualfit/model.hpp"

namespace dualfit {

/// The terms of a Linear or Additive model's score, before any link.
struct Terms {
  std::vector<std::vector<std::string>> columns;  ///< of each: one, or two for a pair
  std::vector<double> intercepts;                 ///< for each output
};

Terms terms_of(const Model& model);

/// Writes, for each row, term and output, what the term adds to the intercept. Returns warnings.
std::vector<std::string> explain(const Model& model, const Table& table, double* contributions,
                                 const Resources& resources = {});

/// Writes `top` indices into model.columns() for each row: the columns that fall furthest short of
/// the training rows just on the wanted side of the cut-off, and -1 once none falls short. Each
/// column of a pair takes half of it. It needs two classes. `wanted` is the index of the class that
/// rows fall short of, if that is not the positive one. Returns warnings.
std::vector<std::string> reasons(const Model& model, const Table& table, int top,
                                 std::int32_t* columns, int wanted = -1,
                                 const Resources& resources = {});

struct DriftLine {
  std::string name;
  double psi = 0;      ///< the population stability index against training
  double outside = 0;  ///< the share of rows beyond training's range, or with a level it never saw
};

struct Drift {
  std::vector<DriftLine> columns;  ///< none for a model of a sparse matrix
  std::vector<DriftLine> scores;   ///< for each output
};

Drift drift(const Model& model, const Table& table, const Resources& resources = {});

}  // namespace dualfit
