#include "model/curves/prior.hpp"

namespace dualfit::detail {
namespace {

/// The typical size counts for as much as this many weights that the rows have settled. Pairs have
/// no typical size, so theirs only keeps them from 0.
constexpr double kPooling = 0.5, kPairPooling = 0.1;
/// A limit may need a column that the loss does not, so the columns' simplest waves share this much
/// variance whatever the rows say.
constexpr double kBasicVariance = 0.1, kFirstCosineShare = 0.1;
constexpr int kFewLevels = 20;  // a text with more has less of it for each
constexpr double kRoughPower =
    1.25;  // a surface's roughest part falls a little faster than a random walk
constexpr double kJumpShare = 0.05;  // a knot that holds this share of the rows may leave the curve
/// A size below this, times the rows' precision, has no effect, and would be slow to grow back.
constexpr double kLeastSize = 0.01;

/// Waves for one side of a pair, each with its number of half turns. An indicator counts as one.
std::vector<std::pair<Wave, double>> side(const Axis& axis) {
  std::vector<std::pair<Wave, double>> waves;
  const int knots = count_of(axis.knots()), end = axis.slots() - !axis.slides();
  for (int turns = 1; turns < knots; ++turns) waves.emplace_back(axis.cosine(turns), turns);
  for (int slot = !axis.slides() && end == 2 ? 1 : knots; slot < end; ++slot)
    waves.emplace_back(slot, 1);
  return waves;
}

/// An indicator varies a quarter as much as a standardised number, at most.
double floor_of_levels(double floor, double levels) {
  return 4 * floor * std::min(1.0, std::pow(kFewLevels / levels, 2));
}

}  // namespace

Prior::Sizes Prior::first_sizes() {
  Sizes sizes{};
  sizes[line] = sizes[smooth] = 0.1, sizes[walk] = 0.03, sizes[noise] = 1e-4;
  sizes[jump] = sizes[level] = 0.3;
  sizes[smooth_pair] = 0.01, sizes[walk_pair] = 0.003, sizes[rough_pair] = 1e-3;
  return sizes;
}

Prior::Prior(const AdditiveTerm& term, int columns) : sizes(first_sizes()) {
  const Axis& axis = term.axes[0];
  const double floor = kBasicVariance / columns;
  if (term.pair()) {
    add_pair(axis, term.axes[1]);
  } else if (axis.slides()) {
    add_curve(axis, floor);
  } else {
    for (Wave slot = 0; axis.has(slot); ++slot)
      waves_.push_back({{slot, 0}, level, {1, 0, 0}, floor_of_levels(floor, axis.slots() - 1)});
  }
  for (const Mixture& wave : waves_) {
    for (int j = 0; j < kMixed; ++j) used_[wave.first + j] |= wave.shares[j] > 0;
  }
}

void Prior::add_curve(const Axis& axis, double floor) {
  const int knots = count_of(axis.knots());
  waves_.push_back({{axis.line(), 0}, line, {1, 0, 0}, floor, knots > 2});
  for (int turns = 1; knots > 2 && turns < knots; ++turns) {
    const double square = 1.0 / (turns * turns);
    waves_.push_back({{axis.cosine(turns), 0},
                      smooth,
                      {square * square, square, 1},
                      turns == 1 ? kFirstCosineShare * floor : 0});
  }
  for (int slot = 0; slot < axis.slots(); ++slot) {
    const bool off = slot >= knots;
    if (off || (knots > 2 && axis.shares[slot] >= kJumpShare && axis.shares[slot] * knots > 4))
      waves_.push_back({{static_cast<Wave>(slot), 0}, jump, {1, 0, 0}, off ? floor : 0, !off});
  }
}

void Prior::keep_cosines(const Axis& axis, int half_turns) {
  for (Mixture& wave : waves_) {
    const int own = axis.half_turns(wave.waves[0]);
    if (own > 0 && own <= half_turns)
      wave.floor = kFirstCosineShare * waves_[0].floor / std::pow(own, 3);
  }
}

void Prior::keep_cells(int columns) {
  for (Mixture& wave : waves_) wave.floor = floor_of_levels(kBasicVariance / columns, count());
}

void Prior::add_pair(const Axis& first, const Axis& second) {
  const auto seconds = side(second);
  for (const auto& [a, i] : side(first)) {
    for (const auto& [b, j] : seconds) {
      const double square = 1 / (i * i * j * j);
      waves_.push_back({{a, b},
                        smooth_pair,
                        {square * square, square, std::pow(2 / (i * i + j * j), kRoughPower)}});
    }
  }
}

double Prior::variance(int i) const {
  const Mixture& wave = waves_[i];
  double sum = wave.floor;
  for (int j = 0; j < kMixed; ++j) sum += wave.shares[j] * sizes[wave.first + j];
  return sum / smoothing;
}

void Prior::update(const Sizes& typical, int steps) {
  for (int step = 0; step < steps; ++step) {
    Sizes gain{}, cost{};
    for (int i = 0; i < count(); ++i) {
      const double v = variance(i);
      double pulls = 0, precisions = 0;
      for (std::size_t e = i; e < evidence.size(); e += count()) {
        const double kept = 1 / (1 + v * evidence[e].precision), pull = evidence[e].pull * kept;
        pulls += pull * pull, precisions += evidence[e].precision * kept;
      }
      for (int j = 0; j < kMixed; ++j) {
        gain[waves_[i].first + j] += waves_[i].shares[j] * pulls;
        cost[waves_[i].first + j] += waves_[i].shares[j] * precisions;
      }
    }
    for (int part = 0; part < kParts; ++part) {
      double& size = sizes[part];
      const double pooling = part < smooth_pair ? kPooling : kPairPooling;
      if (used_[part])
        size = (size * size * gain[part] + pooling * typical[part]) / (size * cost[part] + pooling);
    }
  }
}

double Prior::log_odds() const {
  double sum = 0;
  for (std::size_t e = 0; e < evidence.size(); ++e) {
    const double v = variance(static_cast<int>(e % count())), settled = v * evidence[e].precision;
    sum += v * evidence[e].pull * evidence[e].pull / (1 + settled) - std::log1p(settled);
  }
  return sum / 2;
}

double Prior::freedom() const {
  double sum = 0;
  for (std::size_t e = 0; e < evidence.size(); ++e)
    sum += 1 - 1 / (1 + variance(static_cast<int>(e % count())) * evidence[e].precision);
  return sum;
}

// The harmonic mean is the likeliest scale of the sizes' own inverse-gamma law.
Prior::Sizes Prior::typical(const std::vector<const Prior*>& priors, double precision) {
  Sizes typical{};
  for (int part = 0; part < kParts; ++part) {
    double count = 0, inverses = 0;
    for (const Prior* prior : priors) {
      if (prior->used_[part]) ++count, inverses += 1 / prior->sizes[part];
    }
    typical[part] =
        std::max(count > 0 && part < smooth_pair ? count / inverses : 0, kLeastSize / precision);
  }
  return typical;
}

}  // namespace dualfit::detail
