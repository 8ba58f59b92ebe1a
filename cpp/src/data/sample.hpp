// A checked data set, and the rows of it that count.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/memory.hpp"
#include "data/peers.hpp"
#include "dualfit/options.hpp"

namespace dualfit::detail {

class Team;

/// Rows are handled in blocks of this many, whose work fits in the cache.
constexpr int kBlockRows = 128;

/// Positions in a sample: a range, or else a list.
struct RowList {
  std::size_t first = 0;
  int count = 0;
  const std::size_t* list = nullptr;

  std::size_t operator[](int i) const { return list ? list[i] : first + i; }
};

/// The rows of block `b` among `size` rows.
RowList block_of(std::size_t b, std::size_t size);

/// The number in a numeric or sparse column of a table.
double number_at(const Table& table, std::size_t column, std::size_t row);
/// A number that a user gave, as the column would hold it: 0.7 is another number in float32.
double as_held(const Table& table, std::size_t column, double number);

/// Finds columns by name. Of a feature and a sensitive column that share one, it finds the feature.
class ColumnIndex {
 public:
  explicit ColumnIndex(const Table& table);
  /// `use` completes the sentence "Column 'x', which ..., is not in the data".
  std::size_t find(const std::string& name, const char* use) const;

 private:
  const Table& table_;
  std::unordered_map<std::string, std::size_t> places_;
};

/// Positions count this process's rows of positive weight, labelled ones first.
class Sample {
 public:
  /// `threads` is as in Resources.
  Sample(Dataset data, const Task& task, int threads);
  /// Rows to predict for: none is labelled.
  Sample(Table table, int threads);

  /// Opens a team for a few light passes over the rows.
  void with_team(const std::function<void(Team&)>& body) const;

  const Dataset& data() const { return data_; }
  const Table& table() const { return data_.table; }
  std::size_t size() const { return size_; }
  std::size_t labeled() const { return labeled_; }
  /// The total weight of the labelled rows.
  double total_weight() const { return total_weight_; }

  const Peers& peers() const { return peers_; }
  /// The rows of every process, and the weight of the labelled ones.
  const Places& all() const { return all_; }
  double all_weight() const { return all_weight_; }

  std::size_t row(std::size_t position) const { return kept_.empty() ? position : kept_[position]; }
  double target(std::size_t position) const {
    return position < labeled_ ? data_.targets[row(position)] : 0;
  }
  double weight(std::size_t position) const {
    return data_.weights && position < labeled_ ? data_.weights[row(position)] : 1;
  }

  /// The same for several rows.
  void read(RowList rows, double* targets, double* weights) const;

  /// Starts to fetch a row's target and weight.
  void prefetch(std::size_t position) const {
    if (position >= labeled_) return;
    __builtin_prefetch(data_.targets + row(position), 0, 2);
    if (data_.weights) __builtin_prefetch(data_.weights + row(position), 0, 2);
  }

 private:
  void check_rows(Team& team, const Task& task);
  void keep_weighted(Team& team);
  void meet_peers();
  std::vector<Piece> kept_pieces() const;

  Dataset data_;
  int threads_;
  Peers peers_;
  Places all_;
  Buffer<std::size_t> kept_;  // empty when every row is
  std::size_t size_ = 0, labeled_ = 0;
  double total_weight_ = 0, all_weight_ = 0;
};

inline bool has_log_link(const Task& task) { return task.link == "log"; }

/// What a regression target looks like.
struct TargetSummary {
  double mean = 0;
  double spread = 1;                          ///< its deviation, and 1 for classes
  double score_center = 0, score_spread = 1;  ///< the same for a score, which a link changes
};

TargetSummary summarise_targets(const Sample& sample, const Task& task);

}  // namespace dualfit::detail
