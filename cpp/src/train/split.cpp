#include "train/split.hpp"

#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "certify/overlap.hpp"
#include "data/copies.hpp"
#include "data/encoding.hpp"
#include "data/units.hpp"

namespace dualfit::detail {
namespace {

/// Half of up to this many rows are held out. Beyond it the share falls as 1 / sqrt(rows).
constexpr double kPlentyOfRows = 200'000;

/// For each unit, the place of its first row, whose fate it shares.
std::vector<double> first_places(const Sample& sample, const Units& units) {
  std::vector<double> places(units.count(), 0.0);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (units.leads(i)) places[units.of(i)] = static_cast<double>(sample.all().place_of(i));
  }
  units.pool(places);
  for (std::size_t i = sample.labeled(); i < sample.size(); ++i) {
    if (places[units.of(i)] < static_cast<double>(sample.all().labeled()))
      fail(
          "X_unlabeled shares a unit with X, so that unit could not be held out whole. Leave out "
          "the unlabelled rows of units that X has.");
  }
  return places;
}

}  // namespace

Split::Split(const Dataset& data, const Specification& specification, Holdout holdout, int threads)
    : data_(data), holdout_(std::move(holdout)) {
  if (specification.constraints.empty())
    fail("confidence= certifies constraints, and there are none. Add one, or leave it out.");
  const Sample given(data, specification.task, threads);
  const std::vector<std::size_t> columns = visible_columns(given, specification.ignore);
  given.with_team([&](Team& team) {
    if (repeats_labelled_rows(team, given, columns))
      fail(
          "X_unlabeled holds rows of X, so those that are held out would train the model too. "
          "Leave the rows of X out of it.");
  });
  data_ = with_copies_as_units(given, specification.task, columns).value_or(data);
  const Sample& sample = whole_.emplace(data_, specification.task, threads);
  std::optional<Units> units;
  if (const auto keys = unit_keys(sample)) units.emplace(sample, *keys);
  const std::vector<double> firsts = units ? first_places(sample, *units) : std::vector<double>();

  const std::size_t all = sample.all().labeled();
  const auto independent = static_cast<double>(units ? std::min(units->total(), all) : all);
  const double share =
      holdout_.share.value_or(std::min(1.0, std::sqrt(kPlentyOfRows / independent)) / 2);
  if (!(share > 0 && share < 1))
    fail("holdout must be 'auto', or a share between 0 and 1, got ", share, ".");
  const auto drawn = static_cast<std::size_t>(share * static_cast<double>(all) + 1e-6);
  const std::size_t rows = data.table.rows - data.unlabeled;
  training_weights_.resize(rows), held_weights_.resize(rows);
  const Shuffle shuffle(all, stream(specification.seed, Stream::holdout));
  std::vector<std::vector<std::size_t>> lists(divide_up(sample.labeled(), kRangeRows));
  sample.with_team([&](Team& team) {
    each_range(team, rows, [&](std::size_t first, std::size_t end) {
      for (std::size_t row = first; row < end; ++row)
        training_weights_[row] = held_weights_[row] = 0;
    });
    each_range(team, sample.labeled(), [&](std::size_t first, std::size_t end) {
      std::vector<std::size_t> list;
      for (std::size_t i = first; i < end; ++i) {
        const bool held = shuffle(units ? static_cast<std::size_t>(firsts[units->of(i)])
                                        : sample.all().place_of(i)) < drawn;
        (held ? held_weights_ : training_weights_)[sample.row(i)] = sample.weight(i);
        if (held) list.push_back(sample.row(i));
      }
      lists[first / kRangeRows] = std::move(list);
    });
  });
  for (const auto& list : lists) rows_.insert(rows_.end(), list.begin(), list.end());
  for (const auto& [theirs] : sample.peers().gather(rows_.size())) count_ += theirs;
  if (count_ == 0 || count_ == all) {
    fail("holdout=", share, " of ", independent, units ? " units" : " rows", " leaves none ",
         count_ == 0 ? "to certify on" : "to train on", ". Give more.");
  }
  held_.emplace(held_out(), specification.task, threads);
}

Dataset Split::training() const {
  Dataset data = data_;
  data.weights = training_weights_.data();
  return data;
}

Dataset Split::held_out() const {
  Dataset data = data_;
  data.weights = held_weights_.data();
  data.table.rows -= std::exchange(data.unlabeled, 0);
  return data;
}

}  // namespace dualfit::detail
