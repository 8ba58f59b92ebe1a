// Evaluates a plan's losses on a block of rows, and says which row counts in which mean. Each loss
// is evaluated once, however many means use it.
#pragma once

#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// The means that each cell counts in. A loss has as many layers as its means overlap deep, each
/// with a mean, or -1, for every cell: walking layers takes no unpredictable branch.
class Membership {
 public:
  struct Layer {
    std::vector<std::int32_t> mean_of;
    int sole = -1;      ///< its mean, if it has just one
    bool full = false;  ///< whether every cell has a mean
  };

  Membership(const Plan& plan, std::size_t cells);
  const std::vector<Layer>& layers(int loss) const { return layers_[loss]; }
  /// Whether any cell's loss reads this view.
  bool reads(int view) const { return views_[view]; }

 private:
  std::vector<std::vector<Layer>> layers_;
  std::vector<char> views_;
};

/// Rows, and what counts in them: their cells' means, or else one loss, with a mean for each row.
struct Stop {
  RowList rows;
  int loss = -1;
  const std::int32_t* means = nullptr;

  bool counts(int index) const { return loss < 0 || loss == index; }
  bool reads(const Plan& plan, const Membership& membership, int view) const {
    if (loss < 0) return membership.reads(view);
    return view == 0 || view == plan.losses[loss].view || view == plan.losses[loss].other_view;
  }
};

/// The plan's single rows, in blocks.
std::vector<Stop> stops_at_singles(const Plan& plan);

/// A block's scores: for each view, a run of rows for each output.
struct BlockScores {
  const double* scores;
  const double* start = nullptr;  ///< as in LossInput
  const double* change = nullptr;
  const double* auxiliaries = nullptr;
  const double* auxiliary_changes = nullptr;
};

/// One thread's.
class BlockLosses {
 public:
  BlockLosses(const Sample& sample, const Partition& partition, const Membership& membership)
      : sample_(sample), partition_(partition), membership_(membership) {}

  /// `own_means`, if given, takes the place of the rows' cells.
  void start(RowList rows, int outputs, const Smoothing& smoothing, Order order,
             const std::int32_t* own_means = nullptr);
  /// As in LossInput, from now on.
  void keep_outputs_apart(bool apart) { input_.outputs_apart = apart; }
  int curvature_runs() const { return input_.pairs(); }
  /// Fills what follows, for the plan's loss `index` or a variant of it. False if no row counts.
  bool evaluate(int index, const Loss& loss, const BlockScores& at);
  /// For each row: its weight times the sum of `mean_weights` over its means.
  const double* row_weights(const double* mean_weights);

  /// Calls add(mean, sum) with sums of term(row), which together cover the pairs.
  template <class Term, class Add>
  void add_up(const Term& term, const Add& add) const {
    for (const Stretch& stretch : stretches) {
      if (stretch.mean < 0) {
        for (int i = stretch.first; i < stretch.end; ++i) add(mean[i], term(row[i]));
        continue;
      }
      auto sum = term(row[stretch.first]);
      for (int i = stretch.first + 1; i < stretch.end; ++i) sum += term(row[i]);
      add(stretch.mean, sum);
    }
  }

  /// Pairs [first, end). If they share a mean, which is -1 otherwise, its sums stay in registers.
  struct Stretch {
    int first, end, mean;
  };
  std::vector<Stretch> stretches;
  int pairs = 0;
  Buffer<std::int32_t> row, mean;  ///< of each pair
  Buffer<double> weight;           ///< of each row, in the loss that was last evaluated
  LossOutput loss;

 private:
  const Sample& sample_;
  const Partition& partition_;
  const Membership& membership_;
  RowList rows_;
  const std::int32_t* own_means_ = nullptr;
  int sharing_ = -1;  // that `weight` is for
  LossInput input_;
  Buffer<std::int32_t> cells_;
  Buffer<double> targets_, references_, combined_;
};

}  // namespace dualfit::detail
