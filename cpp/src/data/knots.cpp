#include "data/knots.hpp"

#include <array>
#include <cmath>
#include <cstring>

namespace dualfit::detail {
namespace {

/// A value that this many rows share is no one's secret. One row, however heavy, counts for less.
constexpr double kCrowd = 10;
constexpr double kRowsPerRank = 4, kMostRanks = 8192;  // enough to tell a table's tariffs apart
constexpr double kFewestRanks = 12;                    // so a small table takes steps of fewer rows
constexpr double kHeavyShare = 0.02;                   // such a value is always a knot

/// Whole numbers that are ordered as the doubles are.
std::uint64_t key_of(double value) {
  std::uint64_t bits;
  std::memcpy(&bits, &(value += 0.0), sizeof bits);
  return bits ^ (bits >> 63 ? ~0ULL : 1ULL << 63);
}

double value_of(std::uint64_t key) {
  double value;
  std::memcpy(&value, &(key ^= key >> 63 ? 1ULL << 63 : ~0ULL), sizeof value);
  return value;
}

/// One process's share of a column.
class Distribution {
 public:
  Distribution() = default;
  explicit Distribution(const Weighted& rows) {
    for (const auto& [key, weight] : sorted(rows)) {
      if (keys_.empty() || keys_.back() != key) keys_.push_back(key), sums_.push_back(total());
      sums_.back() += std::min(weight, kCrowd - 1);
    }
  }

  double total() const { return sums_.back(); }
  double up_to(std::uint64_t key) const {
    return sums_[std::upper_bound(keys_.begin(), keys_.end(), key) - keys_.begin()];
  }
  /// The least value with at least `rank` up to it.
  double at(double rank) const {
    if (keys_.empty()) return kNaN;
    return value_of(
        keys_[std::lower_bound(sums_.begin() + 1, sums_.end() - 1, rank) - sums_.begin() - 1]);
  }

 private:
  using Keyed = std::pair<std::uint64_t, double>;

  /// A radix sort on the leading bytes leaves short runs, or runs of one value, to compare.
  static std::vector<Keyed> sorted(const Weighted& rows) {
    constexpr int kBits = 11, kLeading = 64 - 3 * kBits, kMask = (1 << kBits) - 1;
    std::vector<Keyed> from, to(rows.size());
    from.reserve(rows.size());
    for (const auto& [value, weight] : rows) from.emplace_back(key_of(value), weight);
    for (int shift = kLeading; shift < 64; shift += kBits, from.swap(to)) {
      std::array<std::uint32_t, kMask + 2> starts{};
      for (const Keyed& row : from) ++starts[(row.first >> shift & kMask) + 1];
      for (int digit = 0; digit <= kMask; ++digit) starts[digit + 1] += starts[digit];
      for (const Keyed& row : from) to[starts[row.first >> shift & kMask]++] = row;
    }
    for (auto first = from.begin(), end = first; first != from.end(); first = end) {
      bool mixed = false;
      for (; end != from.end() && end->first >> kLeading == first->first >> kLeading; ++end)
        mixed |= end->first != first->first;
      if (mixed) std::sort(first, end);
    }
    return from;
  }

  std::vector<std::uint64_t> keys_;
  std::vector<double> sums_ = {0};
};

/// The value of a column at one rank, and how many rows have it.
struct Probe {
  int column;
  double rank;
  std::uint64_t low = ~0ULL, high = 0;
  double mass = 0;

  double value() const { return value_of(high); }
  bool frequent() const { return mass >= kCrowd; }
};

/// Ranks evenly spaced from the second row to the last but one.
void add_probes(int column, double rows, std::vector<Probe>& probes) {
  if (rows == 0) return;
  const double first = std::min(1.5, rows / 4), span = rows - 2 * first;
  const int steps = static_cast<int>(std::clamp(
      std::ceil(span / kRowsPerRank), std::clamp(span / 2, 1.0, kFewestRanks), kMostRanks));
  // The odd factor keeps a rank from falling just where one row ends and the next begins.
  for (int j = 0; j <= steps; ++j)
    probes.push_back({column, first + span * j / steps * (1 - 1e-7 / 3)});
}

/// A pooled quantile lies between the processes' own, and bisection finds it.
void settle(Team& team, const Peers& peers, const std::vector<Distribution>& columns,
            const std::vector<double>& totals, std::vector<Probe>& probes) {
  std::vector<double> sums(probes.size());
  const auto look_up = [&](const auto& own) {
    team.run(probes.size(),
             [&](std::size_t i, int) { sums[i] = own(probes[i], columns[probes[i].column]); });
  };
  look_up([&](const Probe& p, const Distribution& column) {
    return column.at(p.rank * (column.total() / totals[p.column]));
  });
  for (const auto& [theirs] : peers.gather(sums)) {
    for (std::size_t i = 0; i < probes.size(); ++i) {
      if (std::isnan(theirs[i])) continue;
      probes[i].low = std::min(probes[i].low, key_of(theirs[i]));
      probes[i].high = std::max(probes[i].high, key_of(theirs[i]));
    }
  }
  const auto pool = [&](const auto& own) { look_up(own), peers.sum(sums); };
  const auto middle = [](const Probe& p) { return p.low + (p.high - p.low) / 2; };
  while (std::any_of(probes.begin(), probes.end(), [](const Probe& p) { return p.low < p.high; })) {
    pool([&](const Probe& p, const Distribution& column) { return column.up_to(middle(p)); });
    for (std::size_t i = 0; i < probes.size(); ++i) {
      Probe& p = probes[i];
      if (p.low < p.high) sums[i] >= p.rank ? p.high = middle(p) : p.low = middle(p) + 1;
    }
  }
  const auto same = [](const Probe& a, const Probe& b) {
    return a.column == b.column && a.high == b.high;
  };
  probes.erase(std::unique(probes.begin(), probes.end(), same), probes.end());
  sums.resize(probes.size());
  pool([](const Probe& p, const Distribution& column) {
    return column.up_to(p.high) - column.up_to(p.high - 1);
  });
  for (std::size_t i = 0; i < probes.size(); ++i) probes[i].mass = sums[i];
}

/// A number with few digits, strictly between the two if there is one, and near `wanted`.
double roundest(double low, double high, double wanted) {
  if (low < 0 && high > 0) return 0;
  for (int power = static_cast<int>(std::log10(high - low)) + 1, tries = 0; tries < 4;
       --power, ++tries) {
    const double scale = std::pow(10.0, std::abs(power));
    const double digits = std::round(power < 0 ? wanted * scale : wanted / scale);
    for (double near : {digits, digits + 1, digits - 1}) {
      const double number = power < 0 ? near / scale : near * scale;
      if (low < number && number < high) return number;
    }
  }
  return low + (high - low) / 2;
}

/// A frequent value, or a gap between two probes.
struct Candidate {
  double low, high;
  bool heavy;
};

std::vector<double> knots_from(const Probe* first, const Probe* end, double rows, int most) {
  std::vector<Candidate> all;
  for (const Probe* p = first; p < end; ++p) {
    const bool end_of_range = p == first + 1 && !first->frequent();
    if (p > first && (!p->frequent() || end_of_range))
      all.push_back({p[-1].value(), p->value(), false});
    if (p->frequent() || end - first == 1)
      all.push_back({p->value(), p->value(), p->mass > kHeavyShare * rows});
  }
  const int count = count_of(all), heavy = static_cast<int>(std::count_if(
                                       all.begin(), all.end(), [](auto& c) { return c.heavy; }));
  const int steps = count <= most ? count - 1 : std::max(most - 1 - heavy, 1);
  std::vector<double> knots;
  for (int i = 0, step = 0; i < count; ++i) {
    const bool due = steps == 0 || i == (step * (count - 1) + steps / 2) / steps;
    step += due;
    const auto [low, high, always] = all[i];
    if (!due && !always) continue;
    knots.push_back(low == high ? low
                                : roundest(low, high,
                                           i == 0           ? low
                                           : i + 1 == count ? high
                                                            : low / 2 + high / 2));
  }
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  if (knots.empty()) knots = {0};
  if (knots.size() == 1) knots.push_back(knots[0] + std::max(std::abs(knots[0]), 1.0));
  return knots;
}

}  // namespace

std::vector<std::vector<double>> choose_knots(Team& team, const Peers& peers,
                                              std::vector<Weighted> columns,
                                              const std::vector<int>& most) {
  std::vector<Distribution> own(columns.size());
  std::vector<double> totals(columns.size());
  team.run(columns.size(), [&](std::size_t c, int) {
    own[c] = Distribution(std::exchange(columns[c], {}));
    totals[c] = own[c].total();
  });
  peers.sum(totals);
  std::vector<Probe> probes;
  for (int c = 0; c < count_of(own); ++c) add_probes(c, totals[c], probes);
  settle(team, peers, own, totals, probes);
  std::vector<std::vector<double>> knots;
  const Probe *first = probes.data(), *last = first + probes.size();
  for (int c = 0; c < count_of(own); ++c) {
    const Probe* end = std::find_if(first, last, [c](const Probe& p) { return p.column != c; });
    knots.push_back(knots_from(std::exchange(first, end), end, totals[c], most[c]));
  }
  return knots;
}

}  // namespace dualfit::detail
