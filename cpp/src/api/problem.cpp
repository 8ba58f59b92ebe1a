#include "dualfit/problem.hpp"

#include <deque>

#include "base/text.hpp"
#include "certify/declared.hpp"
#include "model/record.hpp"
#include "plan/grammar.hpp"
#include "train/certify.hpp"
#include "train/columns.hpp"
#include "train/decisions.hpp"
#include "train/holdout.hpp"
#include "train/lagrangian.hpp"
#include "train/quotient.hpp"
#include "train/verdict.hpp"

namespace dualfit {

using namespace detail;

constexpr std::size_t kMostAnswers = 256;

/// Whether a model meets the plan's present limits. One that aimed at new rows keeps its cut-off,
/// which may be needlessly strict here, so it serves only where nothing else was found.
static bool may_serve(const Plan& plan, const Result& result, bool nothing_else) {
  for (std::size_t e = 0; e < plan.entries.size(); ++e) {
    const Line& line = result.lines[e];
    if (!plan.entries[e].at(line.value).met || (line.expected && !nothing_else)) return false;
  }
  return true;
}

struct Problem::State : Setup {
  using Setup::Setup;
  std::shared_ptr<const Split> split;  // owns the weights that the sample reads
  std::optional<Snapshot> solved;
  std::optional<Iterate> warm;
  std::deque<Outcome>
      answers;  // the last few that met their limits, if no proof says they are best
  Solver solver;
  int threads = 0;
  /// Under columns_used: the problem on the columns that the last solve chose; and if this is one.
  std::optional<Problem> narrow;
  bool narrowed = false;
};

static Specification on_all_columns(Specification specification) {
  specification.unused.clear();
  return specification;
}

Problem::Problem(Specification specification, Dataset data, const Resources& resources)
    : state_(std::make_unique<State>(on_all_columns(std::move(specification)), std::move(data),
                                     resources)) {}
Problem::Problem(std::unique_ptr<State> state) : state_(std::move(state)) {}
Problem::Problem(Problem&&) noexcept = default;
Problem& Problem::operator=(Problem&&) noexcept = default;
Problem::~Problem() = default;

Problem Problem::certified(Specification specification, const Dataset& data, Holdout holdout,
                           const Resources& resources) {
  specification.generalize = false;  // the held-out rows speak for new ones
  auto split =
      std::make_unique<const Split>(data, specification, std::move(holdout), resources.threads);
  auto state = std::make_unique<State>(on_all_columns(std::move(specification)), split->training(),
                                       resources);
  const Specification& own = state->specification;
  check_declared(settle(split->options(), own.declared, own.task, *state->encoding), state->sample);
  state->split = std::move(split);
  return Problem(std::move(state));
}

std::vector<std::size_t> Problem::holdout_rows() const {
  return state_->split ? state_->split->rows() : std::vector<std::size_t>{};
}

std::vector<std::string> Problem::names() const {
  std::vector<std::string> names;
  for (const Entry& entry : state_->planned->plan.entries) names.push_back(entry.line.name);
  return names;
}

bool Problem::convex() const {
  return state_->fixed() && state_->planned->plan.convex() &&
         !column_limit(state_->specification.constraints);
}

Model Problem::solve(const Options& options) {
  if (column_limit(state_->specification.constraints) && !state_->narrowed) {
    const ColumnChoice choice = choose_columns(*state_, options);
    auto narrow =
        std::make_unique<State>(choice.specification, state_->sample.data(), options.resources);
    narrow->split = state_->split, narrow->narrowed = true;
    state_->narrow = Problem(std::move(narrow));
    return choice.restate(state_->narrow->solve(options));
  }
  Outcome outcome = fit_objective(*state_, state_->planned->plan, options,
                                  state_->warm ? &*state_->warm : nullptr);
  // A model that missed its limits was pushed to extremes, and is a poor place to start from.
  const Status status = outcome.result.status;
  if ((status == Status::optimal || status == Status::feasible) && !outcome.diverged)
    state_->warm = outcome.iterate;
  const Split* split = state_->split.get();
  std::shared_ptr<const Certificate> certificate;
  if (split)
    certificate =
        std::make_shared<const Certificate>(certify_along_path(*state_, *split, options, outcome));
  if (auto warning = outcome.met() ? worse_than_mean(*state_, outcome.result, options.resources)
                                   : std::nullopt)
    outcome.result.warnings.push_back(std::move(*warning));
  state_->solved = outcome.model, state_->solver = options.solver;
  state_->threads = options.resources.threads;
  if (!split && !state_->specification.declared.y_range &&
      outcome.result.status == Status::feasible)
    state_->answers.push_back(outcome);
  if (state_->answers.size() > kMostAnswers) state_->answers.pop_front();
  const Model model = model_of(*state_, outcome, split);
  return ModelAccess::with_record(
      model, {state_->specification, options.solver, std::move(outcome.result), certificate});
}

std::optional<Model> Problem::better_answer(double objective) const {
  const Plan& plan = state_->planned->plan;
  const Outcome* best = nullptr;
  const bool nothing_else = objective == kInfinity;
  for (const Outcome& answer : state_->answers) {
    if (answer.result.objective < objective && may_serve(plan, answer.result, nothing_else))
      best = &answer, objective = answer.result.objective;
  }
  if (!best) return {};
  Outcome outcome = reused(*state_, plan, *best, {state_->threads});
  outcome.result.stop_reason = "the answer at another limit is better";
  return ModelAccess::with_record(model_of(*state_, outcome, nullptr),
                                  {state_->specification, state_->solver, outcome.result});
}

void Problem::set_limit(std::size_t place, double limit) {
  std::vector<Constraint>& constraints = state_->specification.constraints;
  if (place >= constraints.size())
    fail("There is no constraint ", place, ": there are ", constraints.size(), ".");
  const Constraint moved{constraints[place].measure, constraints[place].relation, limit};
  check(moved), refuse_percentage(moved);
  constraints[place].limit = limit;
  for (Entry& entry : state_->planned->plan.entries) {
    if (entry.line.constraint == place) entry.line.limit = limit;
  }
  lower(state_->planned->plan);
}

std::vector<double> Problem::initial_theta() const { return detail::initial_theta(*state_); }

std::vector<double> Problem::theta() const {
  if (state_->narrow) return state_->narrow->theta();
  if (!state_->solved) fail("There is no solution yet: call solve first.");
  return theta_of(*state_, *state_->solved);
}

Lagrangian Problem::lagrangian(const std::vector<double>& theta,
                               const std::vector<double>& multipliers,
                               const Resources& resources) const {
  return detail::lagrangian(*state_, theta, multipliers, resources);
}

double Problem::dual_function(const std::vector<double>& multipliers,
                              const Resources& resources) const {
  const Outcome outcome =
      fit(*state_, relax(state_->planned->plan, multipliers), {{}, {}, resources}, nullptr);
  return outcome.diverged && outcome.result.objective < -1e9 * state_->planned->plan.unit
             ? -kInfinity
             : outcome.result.objective;
}

}  // namespace dualfit
