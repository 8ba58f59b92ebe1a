// Groups a table's numeric columns into runs that the kernels read together.
#pragma once

#include <vector>

#include "dualfit/table.hpp"
#include "simd/kernels.hpp"

namespace dualfit::detail {

class Runs {
 public:
  explicit Runs(std::size_t most) {
    addresses_.reserve(most), centers_.reserve(most), factors_.reserve(most);
  }
  Runs(const Runs&) = delete;  // its runs point into it

  /// Adds a column, to the last run if it `follows` that one's in the output and can be read with
  /// them. Returns whether it starts a run.
  bool add(const Column& column, bool follows, double center = 0, double factor = 1) {
    const bool single = column.values.single;
    const bool beside = follows && !runs_.empty() && runs_.back().single == single &&
                        runs_.back().row_stride == column.stride;
    const bool packed = beside && column.values.data == next_;
    const bool joins = beside && (packed || column.stride == 1) &&
                       (runs_.back().length == 1 || runs_.back().packed == packed);
    addresses_.push_back(column.values.data);
    centers_.push_back(center), factors_.push_back(factor);
    next_ = column.values.data ? (column.values + 1).data : nullptr;
    if (joins) {
      ++runs_.back().length, runs_.back().packed = packed;
    } else {
      runs_.push_back(
          {&addresses_.back(), true, single, column.stride, 1, &centers_.back(), &factors_.back()});
    }
    return !joins;
  }

  const std::vector<simd::Run>& all() const { return runs_; }

 private:
  std::vector<const void*> addresses_;
  std::vector<double> centers_, factors_;
  std::vector<simd::Run> runs_;
  const void* next_ = nullptr;
};

}  // namespace dualfit::detail
