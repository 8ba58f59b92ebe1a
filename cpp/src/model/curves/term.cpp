#include "model/curves/term.hpp"

#include <map>
#include <numeric>

namespace dualfit::detail {
namespace {

constexpr double kPi = 3.14159265358979323846;

}  // namespace

Axis::Axis(int column, const ColumnTransform& transform, std::vector<std::uint32_t> kept)
    : column_(column), slots_(transform.slots()), kept_(std::move(kept)) {
  const std::vector<double>& all = transform.curves->knots;
  for (std::size_t k = 0; !all.empty() && k < (kept_.empty() ? all.size() : kept_.size()); ++k) {
    const std::size_t own = kept_.empty() ? k : kept_[k];
    knots_.push_back(all[own]);
    along_.push_back(static_cast<double>(own) / static_cast<double>(all.size() - 1));
  }
  if (kept_.empty()) return;
  const int count = count_of(kept_);
  places_.assign(slots_, count);
  if (transform.text) {
    for (int k = 0; k < count; ++k) places_[kept_[k]] = k;
    places_.back() = count + 1;
  } else {
    const Curves coarse{knots_, {}, 1, {}};
    for (int k = 0; k < slots_; ++k)
      places_[k] = k < count_of(all) ? coarse.place(all[k]) : k - count_of(all) + count;
  }
  slots_ = static_cast<int>(places_.back()) + 1;
}

std::vector<double> Axis::values(Wave wave) const {
  std::vector<double> out(slots_, 0.0);
  const bool indicator = wave < line();
  const int count = !indicator ? count_of(knots_) : slots_ - !slides();
  if (indicator) out[wave] = 1;
  for (int k = 0; !indicator && k < count; ++k) {
    out[k] = wave == line() ? (knots_[k] - knots_[0]) / (knots_.back() - knots_[0])
                            : std::sqrt(2.0) * std::cos(kPi * half_turns(wave) * along_[k]);
  }
  const double total = std::accumulate(shares.begin(), shares.begin() + count, 0.0);
  if (!(total > 0)) return out;
  const double mean =
      std::inner_product(out.begin(), out.begin() + count, shares.begin(), 0.0) / total;
  double variance = 0;
  for (int k = 0; k < count; ++k) out[k] -= mean, variance += shares[k] / total * out[k] * out[k];
  for (int k = 0; wave == line() && variance > 0 && k < count; ++k) out[k] /= std::sqrt(variance);
  return out;
}

void AdditiveTerm::write_matrix(double* out, int stride) const {
  std::map<Wave, std::vector<double>> known[2];
  const std::vector<double> one = {1};
  const auto along = [&](int a, Wave wave) -> const std::vector<double>& {
    if (a == count_of(axes)) return one;
    std::vector<double>& values = known[a][wave];
    return values.empty() ? values = axes[a].values(wave) : values;
  };
  for (const Coordinate& coordinate : coordinates) {
    const std::vector<double>& seconds = along(1, coordinate.waves[1]);
    double* cell = out++;
    for (double first : along(0, coordinate.waves[0])) {
      for (double second : seconds) *cell = coordinate.scale * first * second, cell += stride;
    }
  }
  for (int i = 0; i < count_of(details); ++i) out[i % cells() * stride + i / cells()] = details[i];
}

}  // namespace dualfit::detail
