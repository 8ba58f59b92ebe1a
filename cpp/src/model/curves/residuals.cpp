#include "model/curves/residuals.hpp"

#include <numeric>

#include "base/decision.hpp"
#include "base/ranges.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

/// A task should outweigh the clearing and adding of its sums.
constexpr std::size_t kFewestBlocks = 16, kMostBlocks = 64, kSumsPerBlock = 128;
/// A target with no noise would get no smoothing at all, and a singular Hessian.
constexpr double kLeastDispersion = 1e-6;
constexpr double kLargestLog = 30;    // of a mean, over the mean target
constexpr double kLeastShare = 1e-9;  // of a class

/// A row's slope and curvature, times its weight.
using Two = double __attribute__((vector_size(16), aligned(8)));

/// Calls body with whether each axis slides, as constants.
template <class Body>
void by_kind(bool first, bool second, const Body& body) {
  using Yes = std::integral_constant<int, 1>;
  using No = std::integral_constant<int, 0>;
  first ? (second ? body(Yes{}, Yes{}) : body(Yes{}, No{}))
        : (second ? body(No{}, Yes{}) : body(No{}, No{}));
}

/// A row's slot, and its share of the way to the next.
template <int kSlides>
std::pair<int, double> locate(const float* places, std::size_t row, int slots) {
  if (!kSlides) return {places ? static_cast<int>(places[row]) : 0, 0};
  const TablePlace at(places[row], slots);
  return {at.slot, at.share};
}

/// Turns the sums of a value times 1, s and s^2 into its sums times (1 - s)^2, s (1 - s) and s^2.
void to_products(Two* sums, int step) {
  sums[0] += sums[2 * step] - 2 * sums[step];
  sums[step] -= sums[2 * step];
}

}  // namespace

void CellSums::multiply(const double* tables, int columns, double* out) const {
  for (int cell = 0; cell < count_of(slope); ++cell, out += columns) {
    std::fill_n(out, columns, 0.0);
    for (int n = 0; n < kNeighbours; ++n) {
      const double entry = curvature[cell][n];
      if (entry == 0) continue;
      const double* other = tables + (cell + (n / 3 - 1) * row_cells + n % 3 - 1) * columns;
      for (int j = 0; j < columns; ++j) out[j] += entry * other[j];
    }
  }
}

std::vector<double> CellSums::mass() const {
  std::vector<double> sums;
  for (const auto& entries : curvature)
    sums.push_back(std::accumulate(entries.begin(), entries.end(), 0.0));
  return sums;
}

void Residuals::start_scores(const Task& task) {
  if (classes_) {
    std::vector<double> sums(task.classes.size(), 0.0);
    for (std::size_t i = 0; i < drawn_.size(); ++i)
      sums[static_cast<int>(targets_[i])] += weights_[i];
    sample_.peers().sum(sums);
    for (double sum : sums) constants_.push_back(std::log(std::max(sum / rows_, kLeastShare)));
    if (outputs_ == 1) constants_ = {constants_[1] - constants_[0]};
  } else {
    const TargetSummary summary = summarise_targets(sample_, task);
    unit_ = summary.score_spread, constants_ = {summary.score_center / unit_};
    const double typical = summary.mean > 0 ? summary.mean : 1;  // or else it will be refused
    for (double& target : targets_)
      target = log_link_ ? target / typical : (target - summary.mean) / unit_;
  }
  scores_.assign(drawn_.size() * outputs_, 0.0);
  for (std::size_t b = 0; classes_ && b < divide_up(drawn_.size(), kBlockRows); ++b) {
    const RowList block = block_of(b, drawn_.size());
    for (int k = 0; k < outputs_; ++k)
      std::fill_n(&scores_[block.first * outputs_ + k * block.count], block.count, constants_[k]);
  }
}

Residuals::Grid Residuals::grid(const AdditiveTerm& term) {
  const Axis &first = term.axes.front(), &last = term.axes.back();
  return {places(first).data(), term.pair() ? places(last).data() : nullptr,
          first.slots(),        term.row_cells(),
          first.slides(),       term.pair() && last.slides()};
}

void Residuals::add(const AdditiveTerm& term, std::vector<double> tables) {
  changes_.push_back({grid(term), std::move(tables)});
}

void Residuals::apply(const Change& change, std::size_t first, int count, double* scores) const {
  const Grid g = change.grid;
  by_kind(g.first_slides, g.second_slides, [&](auto a_slides, auto b_slides) {
    for (int k = 0; k < outputs_; ++k, scores += count) {
      const double* table = change.tables.data() + k * g.first_slots * g.second_slots;
      for (int r = 0; r < count; ++r) {
        const auto [a, s] = locate<a_slides>(g.first, first + r, g.first_slots);
        const auto [b, t] = locate<b_slides>(g.second, first + r, g.second_slots);
        const auto along = [&, t = t](const double* at) {
          return b_slides ? at[0] + t * (at[1] - at[0]) : at[0];
        };
        const double *cell = table + a * g.second_slots + b, near = along(cell);
        scores[r] += a_slides ? near + s * (along(cell + g.second_slots) - near) : near;
      }
    }
  });
}

/// Writes each row's slope and curvature, and returns the sum of the squared residuals. `out` has
/// room for as much again.
double Residuals::differentiate(std::size_t first, int count, const double* scores,
                                double* out) const {
  const double *weights = &weights_[first], *targets = &targets_[first];
  double squares = 0;
  if (log_link_) {  // Fisher's scoring, with Pearson's residuals
    double *inverses = out + 2 * count, *powers = inverses + count;
    simd::kernels().exponential(scores, count, 0, -unit_, kLargestLog, inverses);
    simd::kernels().exponential(scores, count, 0, (2 - power_) * unit_,
                                std::abs(2 - power_) * kLargestLog, powers);
    const double over_unit = 1 / unit_;
    for (int r = 0; r < count; ++r) {
      const double relative = (1 - targets[r] * inverses[r]) * over_unit;
      out[2 * r + 1] = weights[r] * powers[r];
      out[2 * r] = out[2 * r + 1] * relative;
      squares += out[2 * r] * relative;
    }
    return squares;
  }
  if (!classes_) {
    for (int r = 0; r < count; ++r) {
      out[2 * r] = weights[r] * (scores[r] - targets[r]), out[2 * r + 1] = weights[r];
      squares += out[2 * r] * (scores[r] - targets[r]);
    }
    return squares;
  }
  double* p = out + 2 * count * outputs_;
  outputs_ == 1 ? simd::kernels().logistic(scores, count, 1, p, p + count, nullptr)
                : softmax(scores, count, outputs_, 1, p, nullptr);
  for (int k = 0; k < outputs_; ++k, p += count, out += 2 * count) {
    const double label = outputs_ == 1 ? 1 : k;
    for (int r = 0; r < count; ++r) {
      out[2 * r] = weights[r] * (p[r] - (targets[r] == label ? 1.0 : 0.0));
      out[2 * r + 1] = weights[r] * p[r] * (1 - p[r]);
    }
  }
  return 0;
}

template <class Visit>
std::vector<double> Residuals::pass(std::size_t length, const Visit& visit) {
  std::vector<double> sums(length + 1, 0.0);
  PerWorker<Buffer<double>> rooms(team_);
  sum_blocks(team_, divide_up(drawn_.size(), kBlockRows),
             std::clamp(length / kSumsPerBlock, kFewestBlocks, kMostBlocks), sums.size(),
             sums.data(), [&](std::size_t b, int worker, double* sum) {
               const RowList block = block_of(b, drawn_.size());
               double* scores = &scores_[block.first * outputs_];
               for (const Change& change : changes_)
                 apply(change, block.first, block.count, scores);
               Buffer<double>& room = rooms[worker];
               room.resize(4 * kBlockRows * outputs_);
               sum[length] += differentiate(block.first, block.count, scores, room.data());
               visit(block.first, block.count, reinterpret_cast<const Two*>(room.data()),
                     reinterpret_cast<Two*>(sum));
             });
  changes_.clear();
  sample_.peers().sum(sums);
  if (!classes_)
    dispersion_ = std::max(sums[length] / std::max(rows_ - freedom_, rows_ / 4), kLeastDispersion);
  for (double& sum : sums) sum /= dispersion_;
  return sums;
}

std::vector<CellSums> Residuals::measure(const AdditiveTerm& term) {
  const Grid g = grid(term);
  const int cells = term.cells(), a_powers = 1 + 2 * g.first_slides,
            b_powers = 1 + 2 * g.second_slides;
  const int powers = a_powers * b_powers;
  std::vector<double> moments = pass(
      2 * powers * cells * outputs_, [&](std::size_t first, int count, const Two* rows, Two* sums) {
        by_kind(g.first_slides, g.second_slides, [&](auto a_slides, auto b_slides) {
          constexpr int kA = 1 + 2 * a_slides, kB = 1 + 2 * b_slides;
          for (int k = 0; k < outputs_; ++k, rows += count, sums += kA * kB * cells) {
            for (int r = 0; r < count; ++r) {
              const auto [a, s] = locate<a_slides>(g.first, first + r, g.first_slots);
              const auto [b, t] = locate<b_slides>(g.second, first + r, g.second_slots);
              Two *sum = sums + (a * g.second_slots + b) * kA * kB, outer = rows[r];
              for (int i = 0; i < kA; ++i, outer *= s) {
                Two inner = outer;
                for (int j = 0; j < kB; ++j, inner *= t) sum[i * kB + j] += inner;
              }
            }
          }
        });
      });
  std::vector<CellSums> all(outputs_,
                            {g.second_slots, std::vector<double>(cells),
                             std::vector<std::array<double, CellSums::kNeighbours>>(cells)});
  Two* sum = reinterpret_cast<Two*>(moments.data());
  const int a_corners = 1 + g.first_slides, b_corners = 1 + g.second_slides;
  for (CellSums& out : all) {
    for (int cell = 0; cell < cells; ++cell, sum += powers) {
      if (sum[0][0] == 0 && sum[0][1] == 0) continue;
      for (int j = 0; g.first_slides && j < b_powers; ++j) to_products(sum + j, b_powers);
      for (int i = 0; g.second_slides && i < a_powers; ++i) to_products(sum + i * b_powers, 1);
      // The hats of a row sum to 1, so its slope is spread as a row of its curvature is.
      for (int from = 0; from < a_corners * b_corners; ++from) {
        for (int to = 0; to < a_corners * b_corners; ++to) {
          const int a = from / b_corners, b = from % b_corners, c = to / b_corners,
                    d = to % b_corners;
          const Two product = sum[(a + c) * b_powers + b + d];
          const int corner = cell + a * g.second_slots + b;
          out.slope[corner] += product[0];
          out.curvature[corner][CellSums::kSelf + 3 * (c - a) + d - b] += product[1];
        }
      }
    }
  }
  return all;
}

std::vector<std::vector<CellSums>> Residuals::survey(
    const std::vector<Axis>& axes, const std::vector<std::pair<int, int>>& pairs) {
  std::vector<const float*> all;
  for (const Axis& axis : axes) all.push_back(places(axis).data());
  std::vector<std::size_t> starts = {0};
  for (const auto& [a, b] : pairs)
    starts.push_back(starts.back() + axes[a].slots() * axes[b].slots() * outputs_);
  const std::vector<double> sums =
      pass(2 * starts.back(), [&](std::size_t first, int count, const Two* rows, Two* sum) {
        std::vector<std::array<std::int32_t, kBlockRows>> nearest(axes.size());
        for (std::size_t a = 0; a < axes.size(); ++a) {
          for (int r = 0; r < count; ++r)
            nearest[a][r] = static_cast<int>(all[a][first + r] + 0.5F);
        }
        for (const auto& [a, b] : pairs) {
          const int row_cells = axes[b].slots(), cells = axes[a].slots() * row_cells;
          const std::int32_t *firsts = nearest[a].data(), *seconds = nearest[b].data();
          for (int k = 0; k < outputs_; ++k, sum += cells) {
            const Two* own = rows + k * count;
            for (int r = 0; r < count; ++r) sum[firsts[r] * row_cells + seconds[r]] += own[r];
          }
        }
      });
  std::vector<std::vector<CellSums>> found;
  const double* next = sums.data();
  for (const auto& [a, b] : pairs) {
    for (CellSums& out : found.emplace_back(outputs_)) {
      out.row_cells = axes[b].slots();
      for (int cell = 0; cell < axes[a].slots() * out.row_cells; ++cell, next += 2) {
        out.slope.push_back(next[0]);
        out.curvature.emplace_back()[CellSums::kSelf] = next[1];
      }
    }
  }
  return found;
}

}  // namespace dualfit::detail
