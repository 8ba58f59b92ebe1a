#include "train/working_set.hpp"

#include <cmath>
#include <set>

#include "base/text.hpp"
#include "certify/row_losses.hpp"
#include "model/record.hpp"
#include "plan/every.hpp"
#include "train/certify.hpp"

namespace dualfit::detail {
namespace {

/// No more rows bind than there are weights, so a scan adds about as many, within these bounds.
constexpr std::size_t kFewestAdded = 32, kMostAdded = 256, kFewestOfLine = 4;
/// Copies of a row add nothing, so this many times as many rows are looked through.
constexpr std::size_t kCandidates = 8;
constexpr double kSameValue = 1e-12;
/// A density is taken between the quantiles this share of `but` to either side.
constexpr double kDensityBand = 0.25;

double density(const RowValues& values, double but) {
  const double band = kDensityBand * std::min(but, 1 - but);
  const double width = values.upper_quantile(but - band) - values.upper_quantile(but + band);
  return width > 0 ? 2 * band / width : kNaN;
}

}  // namespace

WorkingSet::WorkingSet(const Setup& setup, const Plan& plan, const Resources& resources)
    : setup_(setup), plan_(plan), resources_(resources), densities_(plan.entries.size(), 1.0) {
  held_.rows.resize(plan.entries.size()), held_.multipliers.resize(plan.entries.size() + 1);
}

bool WorkingSet::holds(const Entry& entry) const {
  const int m = plan_.every(entry);
  return m >= 0 && plan_.means[m].but == 0.0;
}

bool WorkingSet::needed() const {
  return std::any_of(plan_.entries.begin(), plan_.entries.end(),
                     [this](const Entry& entry) { return holds(entry); });
}

Plan WorkingSet::plan() const {
  Plan working = with_shares(plan_, false);
  std::map<int, std::size_t> singles;  // by the whole plan's loss
  for (std::size_t e = 0; e < working.entries.size(); ++e) {
    const int m = working.every(working.entries[e]);
    if (m < 0) continue;
    working.means[m].cells.clear(), working.means[m].but.reset();
    const auto [place, fresh] = singles.try_emplace(working.means[m].loss, singles.size());
    if (fresh) {
      working.singles.push_back({count_of(working.losses), {}, {}});
      working.losses.emplace_back(Loss(working.losses[place->first])).sharing = -1;
    }
    SingleRows& own = working.singles[place->second];
    std::vector<Expression> pieces;
    for (const HeldRows::Row& row : held_.rows[e]) {
      if (const auto position = setup_.sample.all().position_of(row.place))
        own.positions.push_back(*position), own.means.push_back(count_of(working.means));
      pieces.push_back({{0, {{count_of(working.means), 1}}, {}}, {}});
      working.means.push_back({own.loss, {}, row.weight, 1});
    }
    working.entries[e].value = {{}, {{1, std::move(pieces)}}};
  }
  lower(working);
  return working;
}

void WorkingSet::keep(const Plan& answered, const Iterate& iterate) {
  held_.multipliers.assign(held_.multipliers.size(), {});
  for (std::size_t i = 0; i < std::min(answered.inequalities.size(), iterate.multipliers.size());
       ++i)
    held_.multipliers[answered.inequalities[i].entry + 1].push_back(iterate.multipliers[i]);
}

void WorkingSet::resume(const Outcome& earlier) {
  if (earlier.held)
    held_ = *earlier.held;
  else
    keep(plan_, earlier.iterate);
}

std::vector<double> WorkingSet::multipliers(const Plan& working) const {
  std::vector<double> all;
  std::vector<std::size_t> taken(held_.multipliers.size(), 0);
  for (const Inequality& one : working.inequalities) {
    const std::vector<double>& own = held_.multipliers[one.entry + 1];
    const std::size_t next = taken[one.entry + 1]++;
    all.push_back(next < own.size() ? own[next] : 0);
  }
  return all;
}

bool WorkingSet::add_worst(std::vector<HeldRows::Row>& held, const RowValues& values,
                           std::size_t wanted) const {
  const Sample& sample = setup_.sample;
  std::vector<double> own_values, own_weights;
  std::vector<std::size_t> own_places;
  for (const auto& [value, position] : values.largest(kCandidates * wanted + held.size())) {
    own_values.push_back(value), own_weights.push_back(sample.weight(position));
    own_places.push_back(sample.all().place_of(position));
  }
  std::vector<std::tuple<double, std::size_t, double>> worst;
  for (const auto& [theirs, places, weights] :
       sample.peers().gather(own_values, own_places, own_weights)) {
    for (std::size_t i = 0; i < theirs.size(); ++i)
      worst.emplace_back(-theirs[i], places[i], weights[i]);
  }
  std::sort(worst.begin(), worst.end());
  std::set<std::size_t> known;
  for (const HeldRows::Row& row : held) known.insert(row.place);
  const std::size_t before = held.size();
  for (std::size_t first = 0, end = 0; first < worst.size() && held.size() < before + wanted;
       first = end) {
    const auto [value, place, weight] = worst[first];
    bool fresh = true;
    do {
      fresh &= !known.count(std::get<1>(worst[end]));
    } while (++end < worst.size() &&
             std::get<0>(worst[end]) - value <= kSameValue * std::abs(value));
    if (fresh) held.push_back({place, weight});
  }
  return held.size() > before;
}

bool WorkingSet::scan(const Snapshot& model, bool seeding) {
  Predictor predictor = ModelAccess::predictor(setup_.model(model));
  predictor.clip = clip_of({});  // as the solvers see it
  const CertifyOptions undeclared;
  const ScoreSource scores =
      scores_of(predictor, *setup_.design, setup_.planned->views, undeclared);
  bool added = false;
  Team::open(resources_, setup_.work(), [&](Team& team) {
    const RowLosses losses(team, scores, plan_, setup_.planned->partition, RowLosses::Keep::tails);
    sums_.assign(losses.values().sums, losses.values().sums + plan_.means.size());
    std::vector<std::size_t> open;
    for (std::size_t e = 0; e < plan_.entries.size(); ++e) {
      const Entry& entry = plan_.entries[e];
      const int m = plan_.every(entry);
      if (m >= 0 && !holds(entry))
        densities_[e] = density(losses.rows({{m, 1}}), *plan_.means[m].but);
      if (holds(entry) && (seeding || !plan_.line(entry, losses.values()).met)) open.push_back(e);
    }
    const std::size_t all = std::clamp(2 * model.theta.size(), kFewestAdded, kMostAdded);
    for (const std::size_t e : open) {
      const std::size_t wanted =
          std::max({all / open.size(), kFewestOfLine, held_.rows[e].size() / 2});
      added |= add_worst(held_.rows[e], losses.rows({{plan_.every(plan_.entries[e]), 1}}), wanted);
    }
  });
  for (std::size_t e = 0; e < plan_.entries.size(); ++e) {
    if (holds(plan_.entries[e]) && held_.rows[e].empty() && seeding)
      fail(plan_.entries[e].line.name, " is not a number on any row. Check any custom loss.");
  }
  return added;
}

/// Numbered as in the whole table, where rows of weight 0 count too.
std::vector<std::size_t> WorkingSet::hard_rows() const {
  const Sample& sample = setup_.sample;
  const Dataset& data = sample.data();
  const std::vector<Piece> whole = {{0, data.table.rows - data.unlabeled}};
  const Places table(sample.peers(), data.shard.pieces.empty() ? whole : data.shard.pieces,
                     data.unlabeled);
  std::vector<std::size_t> own;
  for (std::size_t e = 0; e < held_.rows.size(); ++e) {
    const std::vector<double>& prices = held_.multipliers[e + 1];
    for (std::size_t i = 0; i < std::min(held_.rows[e].size(), prices.size()); ++i) {
      const auto position = sample.all().position_of(held_.rows[e][i].place);
      if (position && prices[i] > 0) own.push_back(table.place_of(sample.row(*position)));
    }
  }
  std::set<std::size_t> all;
  for (const auto& [theirs] : sample.peers().gather(own)) all.insert(theirs.begin(), theirs.end());
  return {all.begin(), all.end()};
}

Outcome WorkingSet::restate(Outcome outcome) const {
  Result& result = outcome.result;
  outcome.sums.resize(plan_.means.size());
  outcome.iterate.multipliers = multipliers(plan_);
  for (std::size_t i = 0; i < plan_.inequalities.size(); ++i) {
    const int e = plan_.inequalities[i].entry;
    if (e >= 0 && plan_.every(plan_.entries[e]) >= 0) outcome.iterate.multipliers[i] = 0;
  }
  for (std::size_t e = 0; e < plan_.entries.size(); ++e) {
    const int m = plan_.every(plan_.entries[e]);
    if (m < 0) continue;
    outcome.sums[m] = sums_[m];
    const double price = result.lines[e].multiplier;
    result.lines[e] = plan_.line(plan_.entries[e], outcome.values());
    result.lines[e].multiplier = price == 0 ? 0 : price * densities_[e];
  }
  const bool met = std::all_of(result.lines.begin(), result.lines.end(),
                               [](const Line& line) { return line.met; });
  if (!met && outcome.met()) result.status = Status::unmet;
  if (met && result.status == Status::unmet) result.status = Status::feasible;
  for (Line& line : result.lines) line.multiplier = met ? line.multiplier : kNaN;
  if (met) result.hard_rows = hard_rows();
  const auto relaxed = [this](std::size_t e) { return holds(plan_.entries[e]); };
  if (result.conflict.size() > 1 &&
      std::any_of(result.conflict.begin(), result.conflict.end(), relaxed))
    result.notes.push_back(
        "The conflict is proved on a few rows. On all of them, a part of it may conflict already.");
  outcome.held = std::make_shared<const HeldRows>(held_);
  return outcome;
}

}  // namespace dualfit::detail
