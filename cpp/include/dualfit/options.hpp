// What to learn, and how to solve it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "dualfit/measure.hpp"

namespace dualfit {

// The objective gains l2/2 times the squared norm of the weights; intercepts are free.

struct Linear {
  double l2 = 1e-4;
  bool fit_intercept = true;
};

/// A sum of one learnt curve for each column, and a surface for each chosen pair of columns.
struct Additive {
  /// How many pairs to take. By default, those for which there is evidence.
  std::optional<int> pairs = std::nullopt;
  std::vector<std::pair<std::string, std::string>> listed_pairs = {};  ///< if any, just these
  double smoothing = 1;  ///< multiplies the penalties that are chosen from the data
  /// Numbers that are codes, each with a level of its own: by column, or "*" for every column.
  std::map<std::string, std::vector<double>> special = {};
};

struct Kernel {
  std::string kernel = "rbf";                  ///< "rbf", "laplacian" or "polynomial"
  std::optional<double> gamma = std::nullopt;  ///< by default, from the spread of the rows
  int rank = 1000;                             ///< the most landmarks
  int degree = 3;
  double coef0 = 1;
  std::optional<double> l2 =
      std::nullopt;  ///< on the RKHS norm; by default, inverse to the number of rows
  bool fit_intercept = true;
  /// "auto" draws points where the rows lie. "rows" takes training rows, which the model then
  /// holds.
  std::string landmarks = "auto";
  std::string inputs = "auto";  ///< as for MLP
};

struct MLP {
  std::vector<int> hidden = {64};
  std::string activation = "relu";          ///< "relu", "sigmoid" or "tanh"
  std::optional<double> l2 = std::nullopt;  ///< by default, inverse to the number of rows
  bool fit_intercept = true;
  std::string inputs = "auto";  ///< learnt curves of the numbers, or "standard" to scale them
};

using Architecture = std::variant<Linear, Kernel, MLP, Additive>;

struct Task {
  std::vector<Value> classes;  ///< empty for regression
  int positive = -1;           ///< the class that rates count; by default the second of two
  /// A regressor's prediction is its score ("identity") or the exponential of it ("log"). "auto" is
  /// "log" if the objective has a deviance, such as poisson().
  std::string link = "auto";
};

/// Claims about every possible row, which certificates need. Do not read them off the rows at hand.
struct Declarations {
  /// A regressor's least and greatest target. The model clips its predictions to it.
  std::optional<std::pair<double, double>> y_range = std::nullopt;
  /// The least and greatest value of numeric columns, by name. "*" stands for the rest.
  std::map<std::string, std::pair<double, double>> x_bounds = {};
  /// The greatest weight. Weights are importance weights, never counts.
  std::optional<double> max_weight = std::nullopt;
  /// How far from its limit the value of an `==` constraint may lie.
  std::optional<double> equality_tol = std::nullopt;
};

/// Everything about a problem but its rows.
struct Specification {
  Task task;
  Architecture model;
  std::optional<Measure> objective = std::nullopt;  ///< by default log-loss, or squared error
  std::vector<Constraint> constraints;
  std::vector<std::string> ignore;  ///< columns that the model never sees
  bool impute = false;              ///< fill a missing number with the median, or else refuse it
  bool standardize = true;
  std::uint64_t seed = 0;
  /// Levels with fewer rows are pooled into one that has no name. By default 10, in a column of
  /// more than 50 levels.
  std::optional<int> min_level_rows = std::nullopt;
  /// An unseen level joins the pooled one. Without one it is scored as the column's average
  /// ("average"), or refused ("error"), or refused only in a column that a measure names ("auto").
  std::string unseen = "auto";
  Declarations declared = {};
  /// The probability above which the positive class is predicted. By default 0.5, or under limits
  /// on rates whatever keeps the probabilities calibrated.
  std::optional<double> threshold = std::nullopt;
  /// Whether an estimate for new rows must meet each limit on a rate too.
  bool generalize = true;
  /// In a trained model, the columns that `columns_used` left out. A Problem chooses afresh.
  std::vector<std::string> unused = {};
};

/// How a call may use the machine.
struct Resources {
  int threads = 0;  ///< 0: every usable core. Results do not depend on it.
  /// Called from the calling thread about every 50 ms. Throw from it to abandon the call.
  std::function<void()> poll = nullptr;
  /// Set it to true from any thread, and the call soon throws Cancelled.
  const std::atomic<bool>* cancel = nullptr;
};

class Model;

/// The state of a solve after an epoch or a second-order step.
struct Progress {
  int iteration = 0;
  int planned = 0;  ///< the number of iterations in all, or 0 while that is open
  double objective = 0;
  std::vector<double> values, slacks, multipliers;
  /// A copy of the model as it stands. Valid during the callback only.
  std::function<Model()> model;
};

/// Return false to stop: the best model so far comes back, with its true status.
using Callback = std::function<bool(const Progress&)>;

/// Second-order steps on all rows, for all models but networks.
struct Exact {
  double tol = 1e-9;  ///< on (objective - dual bound) / max(1, |objective|)
  std::optional<int> max_iter = std::nullopt;
};

/// Adam on mini-batches, against damped multipliers.
struct Stochastic {
  std::optional<int> epochs = std::nullopt;  ///< exactly this many; by default it stops by itself
  std::optional<int> batch_size = std::nullopt;
  std::optional<double> learning_rate = std::nullopt;
  bool repair = true;  ///< finish by solving the last layer, if a limit is missed or left unused
};

/// By default Stochastic for networks and Exact for the rest.
using Solver = std::variant<std::monostate, Exact, Stochastic>;

struct Options {
  Solver solver = {};
  Callback callback = nullptr;
  Resources resources = {};
};

}  // namespace dualfit
