#include "model/curves/fitted_term.hpp"

#include <numeric>

#include "base/text.hpp"
#include "base/triangular.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

/// A wave whose prior variance, times the rows' precision, is below this is held at 0.
constexpr double kNegligible = 0.1;
constexpr std::size_t kMostWaves = 600;  // of one term; a solve takes the cube of this
/// An axis is too coarse if a wave with this share of its most half turns is settled so well.
constexpr double kFine = 0.75, kSettled = 1;
/// Keeps the constant's equation solvable where no row has curvature left.
constexpr double kLeastPrecision = 1e-9;

/// From a weight's posterior, the part that is not its prior. `mean` and `variance` are in units
/// of the prior's `deviation`.
Evidence evidence_from(double mean, double variance, double deviation) {
  return {mean / variance / deviation, std::max(1 / variance - 1, 0.0) / (deviation * deviation)};
}

}  // namespace

FittedTerm::FittedTerm(std::vector<Axis> axes, int outputs, int columns)
    : term_{std::move(axes), {}},
      prior_(term_, columns),
      outputs_(outputs),
      alone_(prior_.count()),
      tables_(outputs * term_.cells()),
      wanted_(tables_),
      weights_(outputs * prior_.count()),
      constants_(outputs) {
  prior_.evidence.resize(weights_.size());
  for (int a = 0; a < 2 && !term_.levels(); ++a) {
    std::map<Wave, int> known;
    for (int i = 0; i < prior_.count(); ++i) {
      const auto [found, added] = known.try_emplace(prior_.waves(i)[a], count_of(known));
      side_of_[a].push_back(found->second);
      if (!added) continue;
      const std::vector<double> values =
          a < count_of(term_.axes) ? term_.axes[a].values(found->first) : std::vector{1.0};
      sides_[a].insert(sides_[a].end(), values.begin(), values.end());
    }
  }
}

void FittedTerm::glance(const CellSums& sums, const std::vector<double>& slope,
                        Evidence* out) const {
  const int rows = term_.axes[0].slots(), width = term_.row_cells(),
            seconds = count_of(sides_[1]) / width;
  const std::vector<double> mass = sums.mass();
  std::vector<Evidence> partial(seconds * rows);
  for (int w = 0; w < seconds; ++w) {
    for (int a = 0; a < rows; ++a) {
      Evidence sum;
      for (int b = 0; b < width; ++b) {
        const double value = sides_[1][w * width + b];
        sum.pull -= value * slope[a * width + b],
            sum.precision += value * value * mass[a * width + b];
      }
      partial[w * rows + a] = sum;
    }
  }
  for (int i = 0; i < prior_.count(); ++i) {
    const double* values = &sides_[0][side_of_[0][i] * rows];
    const Evidence* parts = &partial[side_of_[1][i] * rows];
    Evidence sum;
    for (int a = 0; a < rows; ++a)
      sum.pull += values[a] * parts[a].pull,
          sum.precision += values[a] * values[a] * parts[a].precision;
    out[i] = sum;
  }
}

void FittedTerm::glance(const std::vector<CellSums>& sums) {
  const int count = prior_.count();
  for (int k = 0; k < outputs_; ++k)
    glance(sums[k], sums[k].slope, prior_.evidence.data() + k * count);
  std::fill(alone_.begin(), alone_.end(), 0.0);
  for (int e = 0; e < outputs_ * count; ++e)
    alone_[e % count] += prior_.evidence[e].precision / outputs_;
}

double FittedTerm::settled(int wave) const {
  return prior_.basic(wave) || wave == 0 ? kInfinity : prior_.variance(wave) * alone_[wave];
}

std::vector<int> FittedTerm::needed() const {
  std::vector<int> waves;
  for (int i = 0; i < prior_.count(); ++i) {
    if (settled(i) > kNegligible) waves.push_back(i);
  }
  if (waves.size() > kMostWaves) {
    std::stable_sort(waves.begin(), waves.end(),
                     [&](int a, int b) { return settled(a) > settled(b); });
    waves.resize(kMostWaves);
    std::sort(waves.begin(), waves.end());
  }
  return waves;
}

AdditiveTerm FittedTerm::with(const std::vector<int>& waves) const {
  AdditiveTerm term = term_;
  for (int i : waves) term.coordinates.push_back({prior_.waves(i), std::sqrt(prior_.variance(i))});
  return term;
}

double FittedTerm::solve(Team& team, const std::vector<CellSums>& sums) {
  std::fill(weights_.begin(), weights_.end(), 0.0);
  gain_ = 0;
  if (term_.levels()) {
    for (int k = 0; k < outputs_; ++k) solve_levels(sums[k], k);
    return prior_.log_odds();
  }
  if (!measured_) glance(sums), measured_ = true;
  const std::vector<int> waves = needed();
  // The first column is the constant, and the others are the waves in units of their deviations.
  const int size = round_up(count_of(waves) + 1, simd::kPad), rows = term_.axes[0].slots(),
            width = term_.row_cells();
  Buffer<double> matrix(term_.cells() * size, 0.0);
  std::vector<double> firsts(waves.size()), seconds(width * waves.size()), deviations;
  for (std::size_t j = 0; j < waves.size(); ++j) {
    deviations.push_back(std::sqrt(prior_.variance(waves[j])));
    for (int b = 0; b < width; ++b)
      seconds[b * waves.size() + j] = sides_[1][side_of_[1][waves[j]] * width + b];
  }
  for (int a = 0; a < rows; ++a) {
    for (std::size_t j = 0; j < waves.size(); ++j)
      firsts[j] = deviations[j] * sides_[0][side_of_[0][waves[j]] * rows + a];
    for (int b = 0; b < width; ++b) {
      double* row = &matrix[(a * width + b) * size];
      row[0] = 1;
      for (std::size_t j = 0; j < waves.size(); ++j)
        row[j + 1] = firsts[j] * seconds[b * waves.size() + j];
    }
  }
  std::fill(alone_.begin(), alone_.end(), 0.0);
  double log_odds = 0;
  for (int k = 0; k < outputs_; ++k) log_odds += solve_waves(team, sums[k], k, waves, matrix);
  return log_odds;
}

double FittedTerm::solve_waves(Team& team, const CellSums& sums, int output,
                               const std::vector<int>& waves, const Buffer<double>& matrix) {
  const int cells = term_.cells(), size = count_of(matrix) / cells;
  const double* table = &tables_[output * cells];
  double* wanted = &wanted_[output * cells];
  Buffer<double> curved(matrix.size()), factor(size * size, 0.0), inverse(size * size, 0.0);
  sums.multiply(matrix.data(), size, curved.data());
  constexpr int kBand = 48;  // only the upper triangle is needed
  team.run(divide_up(size, kBand), [&](std::size_t band, int) {
    const int first = static_cast<int>(band) * kBand;
    simd::kernels().dual.multiply({std::min(kBand, size - first), size - first, cells,
                                   &matrix[first], 1, size, &curved[first], size,
                                   &factor[first * size + first], size, false});
  });
  for (int i = 0; i < size; ++i)
    factor[i * size + i] += i == 0 ? kLeastPrecision : 1, inverse[i * size + i] = 1;
  if (!cholesky(team, size, factor.data()))
    fail(
        "A curve cannot be fitted, as its sums are not finite. Rescale the target or the weights.");
  solve_transposed(team, size, factor.data(), size, inverse.data());

  std::vector<double> slope(cells), pull(size, 0.0), weights(size, 0.0), variances(size, 0.0);
  sums.multiply(table, 1, slope.data());
  for (int c = 0; c < cells; ++c) {
    for (int j = 0; j < size; ++j) pull[j] += (slope[c] - sums.slope[c]) * matrix[c * size + j];
  }
  double log_odds = 0;
  for (int i = 0; i < size; ++i) {
    const double* row = &inverse[i * size];
    const double white = std::inner_product(row, row + i + 1, pull.begin(), 0.0);
    for (int j = 0; j <= i; ++j) weights[j] += white * row[j], variances[j] += row[j] * row[j];
    if (i > 0) log_odds += white * white / 2 + std::log(row[i]);
  }
  const std::vector<std::int32_t> no_entries(cells + 1, 0);
  simd::kernels().score({cells, size, matrix.data(), {no_entries.data(), nullptr, nullptr}},
                        weights.data(), wanted);

  // A wave that is held at 0 is judged by the slope that the others leave.
  std::vector<double> change(cells);
  for (int c = 0; c < cells; ++c) change[c] = wanted[c] - table[c];
  sums.multiply(change.data(), 1, slope.data());
  for (int c = 0; c < cells; ++c) gain_ += change[c] * slope[c] / 2, slope[c] += sums.slope[c];
  Evidence* evidence = prior_.evidence.data() + output * prior_.count();
  glance(sums, slope, evidence);
  for (int i = 0; i < prior_.count(); ++i) alone_[i] += evidence[i].precision / outputs_;
  for (int j = 0; j < count_of(waves); ++j) {
    const double deviation = std::sqrt(prior_.variance(waves[j]));
    evidence[waves[j]] = evidence_from(weights[j + 1], variances[j + 1], deviation);
    weights_[output * prior_.count() + waves[j]] = deviation * weights[j + 1];
  }
  constants_[output] = weights[0];
  return log_odds;
}

/// Levels share no row, so the equations are diagonal but for the constant.
void FittedTerm::solve_levels(const CellSums& sums, int output) {
  const int count = prior_.count();
  const double variance = prior_.variance(0), *table = &tables_[output * term_.cells()];
  const auto own = [&](int l) {
    const double precision = sums.curvature[l][CellSums::kSelf];
    return Evidence{precision * table[l] - sums.slope[l], precision};
  };
  Evidence constant{0, kLeastPrecision};
  for (int l = 0; l < count; ++l) {
    const double kept = 1 / (1 + variance * own(l).precision);
    constant.pull += kept * own(l).pull, constant.precision += kept * own(l).precision;
  }
  const double shift = constants_[output] = constant.pull / constant.precision;
  for (int l = 0; l < count; ++l) {
    const auto [pull, precision] = own(l);
    const double alone = variance / (1 + variance * precision),
                 weight = alone * (pull - precision * shift);
    const double posterior = alone + std::pow(alone * precision, 2) / constant.precision;
    prior_.evidence[output * count + l] =
        evidence_from(weight / std::sqrt(variance), posterior / variance, std::sqrt(variance));
    weights_[output * count + l] = weight;
    wanted_[output * term_.cells() + l] = weight + shift;
    gain_ += precision * std::pow(weight + shift - table[l], 2) / 2;
  }
}

std::vector<double> FittedTerm::advance(double share, double most) {
  std::vector<double> change(tables_.size());
  for (std::size_t c = 0; c < change.size(); ++c)
    tables_[c] += change[c] = std::clamp(share * (wanted_[c] - tables_[c]), -most, most);
  return change;
}

bool FittedTerm::wants_finer(int a) const {
  const Axis& axis = term_.axes[a];
  for (int i = 0; axis.slides() && !axis.kept().empty() && i < prior_.count(); ++i) {
    const bool fine = axis.half_turns(prior_.waves(i)[a]) >= kFine * (count_of(axis.knots()) - 1);
    if (fine && prior_.variance(i) * alone_[i] > kSettled) return true;
  }
  return false;
}

FittedTerm FittedTerm::refined(std::vector<Axis> axes, int columns) const {
  FittedTerm finer(std::move(axes), outputs_, columns);
  finer.prior_.sizes = prior_.sizes;
  std::vector<TablePlace<double>> places[2];
  for (int a = 0; a < 2; ++a) {
    const Axis &coarse = term_.axes[a], &fine = finer.term_.axes[a];
    const Curves curves{coarse.knots(), {}, 1, {}};
    for (int slot = 0; slot < fine.slots(); ++slot) {
      const bool knot = slot < count_of(fine.knots());
      places[a].emplace_back(
          knot ? curves.place(fine.knots()[slot]) : slot + coarse.slots() - fine.slots(),
          coarse.slots());
    }
  }
  double* out = finer.tables_.data();
  for (int k = 0, width = term_.row_cells(); k < outputs_; ++k) {
    for (const auto& a : places[0]) {
      const double* row = &tables_[k * term_.cells() + a.slot * width];
      for (const auto& b : places[1])
        *out++ = (1 - a.share) * b.of(row) + a.share * b.of(row + width);
    }
  }
  return finer;
}

}  // namespace dualfit::detail
