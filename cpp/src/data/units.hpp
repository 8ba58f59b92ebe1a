// Rows that belong together, such as one patient's, in whichever processes they lie.
#pragma once

#include <optional>

#include "data/keys.hpp"

namespace dualfit::detail {

/// The column that the library adds for evident copies, and the one for units that have no name.
constexpr const char* kCopiesColumn = "dualfit.copies";
constexpr const char* kUnnamedUnit = "dualfit.unit";

/// The positions with one key form a unit. Units are numbered within each process.
class Units {
 public:
  Units(const Sample& sample, const Buffer<Key>& keys);

  /// Over all the processes.
  std::size_t total() const { return total_; }
  /// Of those with a row here.
  std::size_t count() const { return leads_.size(); }
  int of(std::size_t position) const { return of_[position]; }
  /// Whether no row of its unit comes before it in the whole table.
  bool leads(std::size_t position) const { return leads_[of_[position]] == position; }

  /// Turns this process's sum for each unit into the sum over all the unit's rows.
  void pool(std::vector<double>& sums) const;

 private:
  void find_spread(const std::vector<Key>& keys);

  const Sample& sample_;
  Buffer<int> of_;
  std::vector<std::size_t> leads_;  // a position, or SIZE_MAX if the first row lies elsewhere
  std::vector<std::pair<int, std::size_t>>
      spread_;  // units that others hold too, and their number among all such
  std::size_t total_ = 0, all_spread_ = 0;
};

/// The rows that some means count, each with its share of its unit's weight. No row is in two of
/// those sets of rows, and a unit's rows in each set are a unit of their own here.
struct Sharing {
  Units units;
  Buffer<double> shares;  ///< by position
};

/// The key of each position's unit. Nothing if the sample names no unit, or if none has two rows.
std::optional<Buffer<Key>> unit_keys(const Sample& sample);

}  // namespace dualfit::detail
