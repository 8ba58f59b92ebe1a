#include "model/curves/backfit.hpp"

#include <climits>
#include <numeric>

#include "model/curves/isotonic.hpp"

namespace dualfit::detail {
namespace {

/// Newton's step for a rare class can be far too long. No logit moves by more than this at once.
constexpr double kLongestStep = 3;
/// Several classes move at once, each as if alone, which could overshoot by a factor of two.
constexpr double kClassesShare = 0.7;
constexpr int kPriorSteps = 4, kFirstPriorSteps = 12;  // updates, from a good start and a blind one

/// A pair starts with so many knots a side, and doubles them while the rows ask for more.
constexpr int kFirstKnots = 9, kMostKnots = 33, kMostLevels = 16;
constexpr int kMostSurveyed = 32;                    // columns, among which pairs are sought
constexpr int kPairsPerColumn = 3, kMostPairs = 40;  // a model with more can hardly be read
constexpr int kRounds = 3;  // of the search, since each pair changes what the others would add
constexpr int kMonotoneCosines = 12;  // stay free, so that the solver can lay a stretch flat
constexpr int kMostQuietingSweeps = 4;
/// A pair needs odds of e^this against each one that was considered, so chance seldom brings one,
/// and must lower the mean loss by enough to be worth reading.
constexpr double kPairLogOdds = 2, kLeastPairGain = 5e-5;

}  // namespace

Backfit::Backfit(Team& team, Residuals& rows)
    : team_(team), rows_(rows), columns_(count_of(rows.encoding().columns)) {
  for (int c = 0; c < columns_; ++c) {
    FittedTerm& term =
        terms_.emplace_back(std::vector{rows.axis(c, INT_MAX)}, rows.outputs(), columns_);
    if (!rows.shapes(c).empty())
      term.prior().keep_cosines(term.term().axes[0], rows.bends(c) ? INT_MAX : kMonotoneCosines);
  }
}

/// Replaces what the rows ask of a column's own term by the nearest monotone table, so that its
/// smoothing suits the curve that it will have.
void Backfit::ask_monotone(const FittedTerm& term, const std::vector<double>& mass,
                           CellSums& sums) const {
  const int column = term.term().axes[0].column();
  for (const ShapeLimit& shape : rows_.shapes(column)) {
    if (term.term().pair() || !shape.monotone()) continue;
    std::vector<double> asked = term.tables();
    for (std::size_t c = 0; c < mass.size(); ++c)
      asked[c] -= mass[c] > 0 ? sums.slope[c] / mass[c] : 0;
    make_monotone(shape.path(rows_.encoding().columns[column]), shape.sign(), mass.data(),
                  asked.data());
    for (std::size_t c = 0; c < mass.size(); ++c)
      sums.slope[c] = mass[c] * (term.tables()[c] - asked[c]);
  }
}

/// Solves for the term, with its prior updated between solves. Returns the log of the odds on it.
double Backfit::fit(FittedTerm& term, int solves) {
  std::vector<CellSums> sums = rows_.measure(term.term());
  const std::vector<double> mass = sums[0].mass();
  ask_monotone(term, mass, sums[0]);
  precision_ = std::max(std::accumulate(mass.begin(), mass.end(), 0.0), 1.0);
  if (typical_[0] == 0) typical_ = Prior::typical({}, precision_);
  for (int solve = 1; solve < solves; ++solve) {
    term.solve(team_, sums);
    term.prior().update(typical_, kPriorSteps);
  }
  return term.solve(team_, sums);
}

void Backfit::advance(FittedTerm& term) {
  rows_.add(term.term(), term.advance(rows_.outputs() > 1 ? kClassesShare : 1,
                                      rows_.quadratic() ? kInfinity : kLongestStep / rows_.unit()));
}

void Backfit::sweep(int times) {
  for (int time = 0; time < times; ++time) {
    if (std::exchange(swept_, true)) pool_priors();
    gain_ = 0;
    for (FittedTerm& term : terms_) {
      if (term.term().pair()) refine(term);
      fit(term, 1);
      gain_ += term.gain();
      advance(term);
    }
  }
}

void Backfit::settle(double smoothing) {
  for (FittedTerm& term : terms_) term.prior().smoothing = smoothing;
  for (FittedTerm& term : terms_) fit(term, 1), advance(term);
}

void Backfit::pool_priors() {
  std::vector<const Prior*> priors;
  for (const FittedTerm& term : terms_) priors.push_back(&term.prior());
  for (int step = 0; step < kPriorSteps; ++step) {
    team_.run(terms_.size(), [&](std::size_t t, int) { terms_[t].prior().update(typical_, 1); });
    typical_ = Prior::typical(priors, precision_);
  }
  double freedom = 0;
  for (const Prior* prior : priors) freedom += prior->freedom();
  rows_.set_freedom(freedom);
}

void Backfit::refine(FittedTerm& term) {
  std::vector<Axis> axes = term.term().axes;
  bool finer = false;
  for (int a = 0; a < 2; ++a) {
    const int knots = count_of(axes[a].knots());
    if (knots >= kMostKnots || !term.wants_finer(a)) continue;
    axes[a] = rows_.axis(axes[a].column(), 2 * knots - 1), finer = true;
  }
  if (finer) term = term.refined(std::move(axes), columns_);
}

Axis Backfit::pair_axis(int column) {
  return rows_.axis(column, rows_.encoding().columns[column].text ? kMostLevels : kFirstKnots);
}

FittedTerm Backfit::new_pair(int first, int second) {
  return {{pair_axis(first), pair_axis(second)}, rows_.outputs(), columns_};
}

void Backfit::add_pairs(const std::vector<std::pair<int, int>>& columns) {
  for (const auto& [first, second] : columns) {
    FittedTerm& term = terms_.emplace_back(new_pair(first, second));
    const std::vector<Axis>& axes = term.term().axes;
    if (!axes[0].slides() && !axes[1].slides()) term.prior().keep_cells(columns_);
    fit(term, 2);
    advance(term);
  }
  sweep(kRounds);
}

/// Those whose own terms vary most, in order of column.
std::vector<int> Backfit::strongest_columns() const {
  std::vector<int> columns(columns_);
  std::vector<double> strengths;
  for (int c = 0; c < columns_; ++c)
    columns[c] = c, strengths.push_back(terms_[c].prior().log_odds());
  std::stable_sort(columns.begin(), columns.end(),
                   [&](int a, int b) { return strengths[a] > strengths[b]; });
  columns.resize(std::min(columns_, kMostSurveyed));
  std::sort(columns.begin(), columns.end());
  return columns;
}

/// The pairs that the model lacks, with the log of the odds on each, best first.
std::vector<std::pair<double, FittedTerm>> Backfit::rank_pairs(const std::vector<int>& columns) {
  std::vector<Axis> axes;
  std::vector<std::pair<int, int>> pairs;
  for (int column : columns) axes.push_back(pair_axis(column));
  for (int a = 0; a < count_of(axes); ++a) {
    for (int b = a + 1; b < count_of(axes); ++b) {
      const auto same = [&](const FittedTerm& t) {
        return t.term().axes[0].column() == columns[a] && t.term().axes[1].column() == columns[b];
      };
      if (std::none_of(terms_.begin() + columns_, terms_.end(), same)) pairs.emplace_back(a, b);
    }
  }
  const std::vector<std::vector<CellSums>> sums = rows_.survey(axes, pairs);
  std::vector<std::pair<double, FittedTerm>> ranked;
  for (const auto& [a, b] : pairs)
    ranked.emplace_back(0, FittedTerm({axes[a], axes[b]}, rows_.outputs(), columns_));
  team_.run(pairs.size(), [&](std::size_t p, int) {
    auto& [log_odds, term] = ranked[p];
    term.glance(sums[p]);
    term.prior().update(typical_, kFirstPriorSteps);
    log_odds = term.prior().log_odds();
  });
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](auto& a, auto& b) { return a.first > b.first; });
  return ranked;
}

void Backfit::find_pairs(std::optional<int> count) {
  const std::vector<int> columns = strongest_columns();
  const int possible = count_of(columns) * (count_of(columns) - 1) / 2;
  const int most =
      std::min(count.value_or(std::min(kPairsPerColumn * columns_, kMostPairs)), possible);
  if (most == 0) return;
  const double enough =
      count ? -kInfinity : std::log(possible) + kPairLogOdds + kLeastPairGain * rows_.rows();
  // A pair of related columns could stand in for what their own curves have yet to fit.
  for (int sweeps = 0; sweeps < kMostQuietingSweeps && gain_ > std::max(enough, kPairLogOdds) / 2;
       ++sweeps)
    sweep(1);
  for (int round = 1; round <= kRounds; ++round) {
    const std::size_t before = terms_.size(), end = columns_ + divide_up(most * round, kRounds);
    int refused = 0;
    for (auto& [log_odds, term] : rank_pairs(columns)) {
      if (terms_.size() >= end || log_odds < enough / 2 || refused > most) break;
      if (fit(term, 2) < enough) {
        ++refused;
        continue;
      }
      advance(terms_.emplace_back(std::move(term)));
    }
    if (terms_.size() == before && !count) break;
    sweep(1);
  }
}

}  // namespace dualfit::detail
