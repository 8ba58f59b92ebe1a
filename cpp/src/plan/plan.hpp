// A problem as linear combinations of means and free auxiliaries: all that a solver sees of it.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "dualfit/result.hpp"
#include "loss/loss.hpp"

namespace dualfit::detail {

/// A loss averaged over a set of rows.
struct Mean {
  int loss = 0;
  std::vector<int> cells;
  double weight = 0;
  std::size_t rows = 0;
  /// If set, it is no mean, but the least value that no more than this share of the rows exceed.
  /// Solvers never see one: train/every_row.cpp restates it for them.
  std::optional<double> but = std::nullopt;
};

/// Those of this process's rows that are each a mean of one loss, with no cell.
struct SingleRows {
  int loss;
  std::vector<std::size_t> positions;
  std::vector<std::int32_t> means;
};

/// A free variable: the threshold of a CVaR, or else a cap on the pieces of a maximum.
struct Auxiliary {
  double unit = 1;
  int tail = -1;     ///< of a CVaR: the mean of the loss's excess over this auxiliary
  double share = 1;  ///< of a CVaR: alpha
};

struct Term {
  int index;
  double weight;
};

struct Form {
  double constant = 0;
  std::vector<Term> means, auxiliaries;

  void add(const Form& other, double factor);
};

/// A form, plus positive multiples of the largest of several expressions.
struct Expression {
  struct Maximum {
    double weight;
    std::vector<Expression> pieces;
  };
  Form form;
  std::vector<Maximum> maxima;

  void add(const Expression& other, double factor);
};

/// One line of the result.
struct Entry {
  enum class Kind {
    plain,      ///< `value`
    precision,  ///< the first of `parts` over the second, as an F-score is too
    ratio,      ///< the least of `parts` over the greatest
    balance,    ///< the first of `parts`, of predictions, over the second, of outcomes
    empty,      ///< no rows stand behind it
    function,   ///< it concerns the weights alone, and its line holds its value
  };
  Line line;  ///< with its name, limit and rows
  Kind kind = Kind::plain;
  Expression value;
  std::vector<Form> parts;
  /// Of a ratio, or empty: each part counts both as it is and this much higher.
  std::vector<double> rises = {};
  bool rate = false;
  double unit = 1;
  std::vector<std::string> compared;  ///< groups that it compares, perhaps more than once
  std::string lone;  ///< a group that one of its terms has nothing to compare with, if any
  std::vector<std::string> left_out;  ///< groups that have no rows for its measure

  /// Its line, if this is its value.
  Line at(double given) const;
  /// The most that a ratio's part counts as above itself, with `way` 1; or below, with -1.
  double rise(std::size_t part, double way) const {
    return rises.empty() || way * rises[part] < 0 ? 0 : rises[part];
  }
  /// How far past the limit still counts as met.
  double tolerance() const;
  /// 1 where the value is held down, and -1 where it is held up.
  double sign() const { return line.relation == Relation::at_least ? -1 : 1; }
};

/// form <= 0, or form == 0: what the solvers' multipliers belong to.
struct Inequality {
  Form form;
  Form relaxation;  ///< how fast the form falls as its entry's limit is relaxed
  int entry = -1;   ///< -1 if it only defines an auxiliary of the objective
  bool equality = false;
  double unit = 1;
  double grain = 0;  ///< the most that one row's decision moves it, in its units; 0 with no rate
};

struct ViewOf {
  std::string column;
  Value value;
  double step = 0;  ///< if it is not 0, the column moves by it, and `value` plays no part
};

/// Weighted sums of each mean's loss, and the auxiliaries.
struct Values {
  const double* sums;
  const double* auxiliaries;
};

struct Plan {
  std::vector<Loss> losses;
  std::vector<ViewOf> views;  ///< view 0, the row as it is, is not listed
  std::vector<Mean> means;
  std::vector<SingleRows> singles;
  std::vector<Auxiliary> auxiliaries;
  Expression objective;
  double unit = 1;  ///< of the objective
  std::vector<Entry> entries;
  /// If the objective has a rate: the default loss, whose minimum is a sound place to start.
  std::optional<Form> guide;
  /// If the objective is the first of these over the second, `objective` is only its tangent.
  std::optional<std::pair<Form, Form>> quotient;
  std::vector<std::string> warnings, notes;
  /// What a classifier's logits are above its scores. Empty if they are the same.
  std::vector<double> offsets;

  // Set by `lower`: the problem with its maxima replaced by auxiliaries.
  Form goal;
  std::vector<Inequality> inequalities;

  /// Rates see the scores, and every other loss the logits.
  void set_offsets(std::vector<double> given);

  double value(const Form& form, const Values& at) const;
  double value(const Expression& expression, const Values& at) const;
  double objective_at(const Values& at) const;
  /// Takes a quotient's tangent at these sums. Solving and moving it in turn is Dinkelbach's
  /// method.
  void move_tangent(const Values& at);
  /// The entry's line, but for its multiplier.
  Line line(const Entry& entry, const Values& at) const;
  /// For each entry, from multipliers of the rows (each in its own units and the objective's).
  std::vector<double> entry_multipliers(const std::vector<double>& multipliers,
                                        const Values& at) const;
  /// Adds factor * form to weights on the means' sums.
  void add_weights(const Form& form, double factor, double* weights) const;
  /// The natural scale of a form, an expression or an entry. That of an entry is never 0.
  double unit_of(const Form& form) const;
  double unit_of(const Expression& expression) const;
  double unit_of(const Entry& entry) const;

  /// What no model can take it below, because its losses are never negative; or minus infinity.
  double floor(const Expression& expression) const;

  /// Whether the problem is convex in the scores.
  bool convex() const;
  bool has(unsigned trait) const;
  bool kinked() const;
  /// The entry's mean, if it is an `every`; or else -1.
  int every(const Entry& entry) const;
  bool has_every() const;
};

/// Calls visit(term) for each use of a mean in a Form, an Expression or an Entry.
template <class Node, class Visit>
void each_mean(Node& node, const Visit& visit) {
  if constexpr (std::is_same_v<const Node, const Form>) {
    for (auto& term : node.means) visit(term);
  } else if constexpr (std::is_same_v<const Node, const Expression>) {
    each_mean(node.form, visit);
    for (auto& maximum : node.maxima) {
      for (auto& piece : maximum.pieces) each_mean(piece, visit);
    }
  } else {
    each_mean(node.value, visit);
    for (auto& part : node.parts) each_mean(part, visit);
  }
}

/// Fills `goal` and `inequalities`, replacing those of any earlier call.
void lower(Plan& plan);

}  // namespace dualfit::detail
