// Each mean is a stream with an interval that holds at all times, and a line is violated once no
// values within its streams' intervals would keep its limit. The j-th stream to appear takes
// 1 / (j (j + 1)) of the risk, shared equally among those that appear together.
#include <algorithm>
#include <cmath>
#include <set>

#include "audit/answers.hpp"
#include "audit/known_cells.hpp"
#include "base/text.hpp"
#include "certify/declared.hpp"
#include "certify/row_losses.hpp"
#include "certify/unlabelled.hpp"
#include "data/saved_value.hpp"
#include "plan/compile.hpp"
#include "plan/grammar.hpp"
#include "plan/unit_weights.hpp"
#include "stats/sequence.hpp"

namespace dualfit {
namespace detail {

/// Values are scaled to [0, 1] from `range`, and weights from the greatest.
struct MeanStream {
  double risk = 0, rows = 0;
  Interval range;
  PowerSums by_weight, by_square;

  double unscaled(double x) const { return range.lower + x * (range.upper - range.lower); }
  double mean() const { return unscaled(by_weight.first / by_weight.total); }
  Interval interval() const {
    const Interval scaled = anytime_interval(by_weight, by_square, risk);
    return {unscaled(scaled.lower), unscaled(scaled.upper)};
  }

  void add(const RowValues& values, double max_weight) {
    const double length = range.upper - range.lower;
    const std::vector<double> sums =
        values.by_unit().sum(7, [&](double value, double weight, auto, double* sum) {
          const double x = length > 0 ? (value - range.lower) / length : 0, v = weight / max_weight;
          if (!(x >= -1e-6 && x <= 1 + 1e-6))
            fail("A loss is ", value,
                 " on one of these rows, outside its range. Correct the loss or its range.");
          *sum++ += 1;
          for (const double c : {v, v * v}) *sum++ += c, *sum++ += c * x, *sum++ += c * x * x;
        });
    const double* next = sums.data();
    rows += *next++;
    for (PowerSums* own : {&by_weight, &by_square})
      own->total += *next++, own->first += *next++, own->second += *next++;
  }
};

static void transfer(Archive& a, MeanStream& x) {
  transfer_all(a, x.risk, x.rows, x.range.lower, x.range.upper, x.by_weight.total,
               x.by_weight.first, x.by_weight.second, x.by_square.total, x.by_square.first,
               x.by_square.second);
  const auto possible = [&x](const PowerSums& sums) {
    const double slack = 1e-5 * sums.total;  // a value may be past its range by rounding
    return sums.total >= 0 && sums.total <= 2 * x.rows && sums.second >= 0 &&
           sums.second <= sums.first + slack && sums.first <= sums.total + slack;
  };
  if (!(x.risk > 0 && x.risk < 1 && x.rows >= 0 && x.rows < 1e18 &&
        x.range.lower <= x.range.upper && possible(x.by_weight) && possible(x.by_square) &&
        std::isfinite(x.by_weight.total + x.by_square.squares_about(1) + x.unscaled(1))))
    a.refuse("has a sum that cannot be");
}

namespace {

Interval interval_of(const Form& form, const std::vector<Interval>& means) {
  Interval total{form.constant, form.constant};
  for (const Term& term : form.means) total.add(term.weight, means[term.index]);
  return total;
}

Interval interval_of(const Expression& expression, const std::vector<Interval>& means) {
  Interval total = interval_of(expression.form, means);
  for (const Expression::Maximum& maximum : expression.maxima) {
    Interval top{-kInfinity, -kInfinity};
    for (const Expression& piece : maximum.pieces) {
      const Interval own = interval_of(piece, means);
      top = {std::max(top.lower, own.lower), std::max(top.upper, own.upper)};
    }
    total.add(maximum.weight, top);
  }
  return total;
}

std::string spelt(const Task& task) {
  std::vector<std::string> labels;
  for (const Value& label : task.classes) labels.push_back(literal(label));
  if (labels.empty()) return "predictions";
  const bool named = task.positive >= 0 && task.positive < count_of(labels);
  return concat("the classes ", join(labels),
                named ? ", with " + labels[task.positive] + " positive" : "");
}

Interval ratio_interval(const Entry& entry, const std::vector<Interval>& means) {
  std::vector<Interval> groups;
  for (const Form& part : entry.parts) groups.push_back(interval_of(part, means));
  const bool positive =
      std::all_of(groups.begin(), groups.end(), [](Interval own) { return own.lower >= 0; });
  return {-kInfinity, positive ? min_ratio_upper(groups) : 1};
}

}  // namespace
}  // namespace detail

using namespace detail;

struct Monitor::State {
  std::vector<Constraint> constraints;
  CertifyOptions options;
  KnownCells cells = {};
  std::map<std::string, MeanStream> streams = {};
  std::map<std::string, bool> violated = {};  // by constraint and line
  std::size_t rows = 0, units = 0;
  Task task = {};
  Certificate verdicts = {};

  /// What the sums, their risks and the verdicts depend on.
  std::string watch() const {
    std::vector<std::string> parts;
    for (const Constraint& constraint : constraints) parts.push_back(to_string(constraint));
    parts.push_back(concat("confidence ", options.confidence));
    if (const auto& range = options.y_range)
      parts.push_back(concat("y_range ", range->first, " to ", range->second));
    if (options.max_weight) parts.push_back(concat("max_weight ", *options.max_weight));
    if (options.equality_tol) parts.push_back(concat("equality_tol ", *options.equality_tol));
    return join(parts, "; ");
  }
  void transfer_sums(Archive& a) {
    std::string watched = watch();
    transfer_all(a, watched, cells, streams, violated, rows, units, task.classes, task.positive);
    if (watched != watch())
      fail("The saved state is that of a monitor of other constraints or options: ", quote(watched),
           ".");
  }
  Plan plan(std::vector<std::string>& names) const {
    return compile({}, constraints, task, {}, cells.cells(), Purpose::evaluation, &names);
  }
  void add(const Plan& plan, const std::vector<std::string>& names, const RowLosses& losses,
           const ScoreSource& scores);
  void judge();
};

void Monitor::State::add(const Plan& plan, const std::vector<std::string>& names,
                         const RowLosses& losses, const ScoreSource& scores) {
  if (!options.max_weight && losses.common_weight() != 1.0)
    fail("To watch weighted rows, declare max_weight.");
  const double before = static_cast<double>(streams.size());
  std::set<std::string> added;
  const auto add_to = [&](const std::string& name, Interval range, const RowValues& values) {
    if (!added.insert(name).second) return;
    MeanStream& stream = streams[name];
    stream.range = range;
    stream.add(values, options.max_weight.value_or(1));
  };
  std::vector<bool> in_quotient(names.size(), false);
  for (const Entry& entry : plan.entries) {
    if (entry.kind != Entry::Kind::precision) continue;
    add_to(entry.line.name, {0, 1}, losses.quotient_rows(entry));
    each_mean(entry, [&](const Term& term) { in_quotient[term.index] = true; });
  }
  // Those that no line uses yet count too: a gap's first group has nothing to be compared with.
  for (int m = 0; m < count_of(names); ++m) {
    const Loss& loss = plan.losses[plan.means[m].loss];
    const Interval range = loss_range(scores, loss, options);
    if (!std::isfinite(range.upper - range.lower))
      fail(loss.type->name,
           " has no known range, so it cannot be watched. Declare y_range for a regressor, or "
           "limit brier in place of log_loss.");
    if (!in_quotient[m]) add_to(names[m], range, losses.rows({{m, 1}}));
  }
  const double after = static_cast<double>(streams.size());
  for (auto& [name, stream] : streams) {
    if (stream.risk == 0) stream.risk = (1 - options.confidence) / ((before + 1) * (after + 1));
  }
}

void Monitor::State::judge() {
  verdicts.confidence = options.confidence;
  if (rows == 0) return;
  std::vector<std::string> names;
  Plan plan = this->plan(names);
  std::vector<double> sums(names.size(), kNaN);
  std::vector<Interval> intervals(names.size());
  for (std::size_t m = 0; m < names.size(); ++m) {
    const auto stream = streams.find(names[m]);
    if (stream == streams.end()) continue;  // a part of a quotient
    plan.means[m].weight = 1, sums[m] = stream->second.mean(),
    intervals[m] = stream->second.interval();
  }
  verdicts = {options.confidence, rows, {}, plan.warnings, plan.notes, units < rows ? units : 0};
  for (const Entry& entry : plan.entries) {
    CertificateLine& line = verdicts.lines.emplace_back();
    line.name = entry.line.name, line.constraint = entry.line.constraint;
    line.relation = entry.line.relation, line.limit = entry.line.limit,
    line.estimate = line.bound = kNaN;
    if (entry.kind == Entry::Kind::empty) continue;
    double fewest = kInfinity;
    Interval truth;
    if (entry.kind == Entry::Kind::precision) {
      const MeanStream& own = streams.at(line.name);
      line.estimate = own.mean(), truth = own.interval(), fewest = own.rows;
    } else {
      line.estimate = plan.line(entry, {sums.data(), nullptr}).value;
      truth = entry.kind == Entry::Kind::ratio ? ratio_interval(entry, intervals)
                                               : interval_of(entry.value, intervals);
      each_mean(entry, [&](const Term& term) {
        fewest = std::min(fewest, streams.at(names[term.index]).rows);
      });
    }
    const bool equal = line.relation == Relation::equal;
    const double side = equal ? (line.estimate > line.limit ? 1 : -1) : entry.sign();
    line.bound = side > 0 ? truth.lower : truth.upper;
    line.kind = BoundKind::finite_sample,
    line.rows = std::isfinite(fewest) ? static_cast<std::size_t>(fewest) : 0;
    const std::string key = concat(line.constraint, " ", line.name);
    if (side * (line.bound - line.limit) > (equal ? options.equality_tol.value_or(0) : 0))
      violated[key] = true;
    if (violated.count(key)) line.verdict = Verdict::violated;
  }
}

Monitor::Monitor(std::vector<Constraint> constraints, CertifyOptions options)
    : state_(std::make_unique<State>(State{std::move(constraints), std::move(options)})) {
  check_auditable(state_->constraints, state_->options);
  settle(state_->options, {}, {}, {});
  state_->judge();
  for (const Constraint& constraint : state_->constraints) {
    each_measure(constraint.measure, [](const Measure& m) {
      if (m.name == "cvar" || m.name == "balance" || m.name == "every")
        fail(m.name, " cannot be watched. Audit each batch instead.");
    });
  }
}

Monitor::Monitor(Monitor&&) noexcept = default;
Monitor& Monitor::operator=(Monitor&&) noexcept = default;
Monitor::~Monitor() = default;

void Monitor::update(const Task& task, const Dataset& data, const Answers& answers,
                     const Resources& resources) {
  State next = *state_;
  if (next.rows == 0) next.task = task;
  if (spelt(next.task) != spelt(task))
    fail("Earlier batches had ", spelt(next.task), ", and this one has ", spelt(task), ".");
  const OptionalTargets rows(data, next.constraints, next.options);
  const Sample sample(rows.data(), task, resources.threads);
  if (!sample.peers().alone()) fail("A monitor takes its batches in one process.");
  Partition partition = partition_for(sample, task, next.constraints);
  next.cells.merge(partition);
  std::vector<std::string> names;
  Plan plan = next.plan(names);
  weigh_units(sample, partition, plan);
  const ScoreSource scores = source_of(sample, task, answers, next.options, plan);
  Team::open(resources, 50 * static_cast<double>(sample.size()), [&](Team& team) {
    next.add(plan, names, RowLosses(team, scores, plan, partition, RowLosses::Keep::all), scores);
  });
  next.rows += sample.size(), next.units += partition.units > 0 ? partition.units : sample.size();
  next.judge();
  *state_ = std::move(next);
}

Certificate Monitor::verdicts() const { return state_->verdicts; }

std::string Monitor::to_bytes() const {
  return Archive::write([this](Archive& a) { state_->transfer_sums(a); });
}

void Monitor::restore(std::string_view bytes) {
  State next{state_->constraints, state_->options};
  Archive::read(bytes, [&next](Archive& a) { next.transfer_sums(a); });
  if (next.task.positive >= count_of(next.task.classes))
    fail("The saved state names no class as positive.");
  try {
    next.judge();
  } catch (const std::out_of_range&) {
    fail("The saved state is not that of a monitor of these constraints.");
  }
  *state_ = std::move(next);
}

}  // namespace dualfit
