// The rows that curves are learnt from, with their scores so far, and sums of their slopes by cell.
#pragma once

#include <map>

#include "data/shape_limit.hpp"
#include "model/curves/term.hpp"

namespace dualfit::detail {

/// By column, or "*" for every column.
using SpecialCodes = std::map<std::string, std::vector<double>>;

/// A term's rows to second order: the gradient and the Hessian of their negative log-likelihood.
struct CellSums {
  static constexpr int kNeighbours = 9, kSelf = 4;
  int row_cells;
  std::vector<double> slope;
  /// Each cell's entries for its neighbours, in a square about it.
  std::vector<std::array<double, kNeighbours>> curvature;

  /// The Hessian times `columns` tables, which are interleaved.
  void multiply(const double* tables, int columns, double* out) const;
  /// The sum of each row of the Hessian.
  std::vector<double> mass() const;
};

class Residuals {
 public:
  /// Draws rows, if there are very many, and chooses each number's knots. With `counts`, whole
  /// weights are repeated rows.
  Residuals(Team& team, const Sample& sample, const Specification& specification,
            const Encoding& encoding, const SpecialCodes& special, bool counts);

  /// Its one feature for each column is the place among that column's slots.
  const Encoding& encoding() const { return encoding_; }
  /// Those that the requirements give a column.
  const std::vector<ShapeLimit>& shapes(int column) const { return shapes_[column]; }
  /// Whether any of them concerns its slope's size.
  bool bends(int column) const;
  int outputs() const { return outputs_; }
  bool classes() const { return classes_; }
  /// Whether the likelihood is a parabola in the scores, so that a step cannot overshoot.
  bool quadratic() const { return !classes_ && !log_link_; }
  /// How many rows the drawn ones count as, and all the labelled ones.
  double rows() const { return rows_; }
  double all_rows() const { return all_rows_; }
  /// Scores here are in this unit, the deviation of a regressor's target.
  double unit() const { return unit_; }
  /// The variance of a regressor's noise, in that unit; 1 for classes.
  double dispersion() const { return dispersion_; }
  /// The best constant score, for each output.
  const std::vector<double>& constants() const { return constants_; }
  /// Tells it how many parameters the scores have spent.
  void set_freedom(double freedom) { freedom_ = freedom; }

  /// An axis with at most `most` knots or categories, with its shares.
  Axis axis(int column, int most);
  /// For each output.
  std::vector<CellSums> measure(const AdditiveTerm& term);
  /// Adds a table for each output to the scores.
  void add(const AdditiveTerm& term, std::vector<double> tables);
  /// For each pair of these axes, and each output: sums with each row in its nearest cell.
  std::vector<std::vector<CellSums>> survey(const std::vector<Axis>& axes,
                                            const std::vector<std::pair<int, int>>& pairs);

 private:
  /// Where the rows lie in a term's table.
  struct Grid {
    const float *first = nullptr, *second = nullptr;
    int first_slots = 0, second_slots = 1;
    bool first_slides = false, second_slides = false;
  };
  struct Change {
    Grid grid;
    std::vector<double> tables;
  };

  void draw_rows(bool counts);
  void choose_encoding(const Encoding& plain, const SpecialCodes& special);
  void read_places();
  void start_scores(const Task& task);
  const Buffer<float>& places(const Axis& axis);
  Grid grid(const AdditiveTerm& term);
  /// Sums what visit(first row, count, slopes and curvatures, sums) adds, after any changes.
  template <class Visit>
  std::vector<double> pass(std::size_t length, const Visit& visit);
  void apply(const Change& change, std::size_t first, int count, double* scores) const;
  double differentiate(std::size_t first, int count, const double* scores, double* out) const;

  Team& team_;
  const Sample& sample_;
  Encoding encoding_;
  std::vector<std::vector<ShapeLimit>> shapes_;
  int outputs_;
  bool classes_, log_link_;
  double power_;  // under the log link, a target's variance is its mean to this power
  double rows_ = 0, all_rows_ = 0, unit_ = 1, dispersion_ = 1, freedom_ = 0;
  std::vector<std::size_t> drawn_;
  std::vector<double> weights_, targets_, constants_;
  Buffer<double> scores_;                                // block by block, a run for each output
  std::map<std::pair<int, int>, Buffer<float>> places_;  // by column and knots kept, or 0
  std::map<int, std::vector<double>> shares_;            // by column
  std::vector<Change> changes_;
};

}  // namespace dualfit::detail
