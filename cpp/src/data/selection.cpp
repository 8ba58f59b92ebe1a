#include "data/selection.hpp"

#include <cstring>
#include <numeric>

namespace dualfit::detail {
namespace {

constexpr int kDigitBits = 8;
constexpr std::size_t kBins = 1 << kDigitBits;
constexpr std::uint64_t kSign = std::uint64_t{1} << 63;

/// Keys sort as their numbers do.
std::uint64_t key_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits & kSign ? ~bits : bits | kSign;
}

double value_of(std::uint64_t key) {
  const std::uint64_t bits = key & kSign ? key ^ kSign : ~key;
  double value = 0;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

/// Finds a key digit by digit.
struct Search {
  std::uint64_t key = 0;
  double left = 0;  ///< the weight still to be covered among keys with these leading digits

  void descend(const double* bins, int shift, bool must_pass) {
    std::uint64_t chosen = 0;
    double before = 0, covered = 0;
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      if (bins[bin] == 0) continue;
      chosen = bin, before = covered, covered += bins[bin];
      if (must_pass ? covered > left : covered >= left) break;
    }
    key |= chosen << shift, left -= before;
  }
};

}  // namespace

std::vector<Quantile> pooled_quantiles(Team& team, const Peers& peers, std::size_t lists,
                                       double share,
                                       const std::function<void(std::size_t, Weighted&)>& read) {
  std::vector<Search> searches(2 * lists);
  std::vector<double> bins, totals(lists);
  PerWorker<Weighted> workspaces(team);
  std::uint64_t known = 0;
  for (int shift = 64 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    bins.assign(searches.size() * kBins, 0.0);
    team.run(lists, [&](std::size_t list, int worker) {
      team.poll(worker);
      workspaces[worker].clear();
      read(list, workspaces[worker]);
      for (const auto& [value, weight] : workspaces[worker]) {
        const std::uint64_t key = key_of(value);
        for (std::size_t s = 2 * list; s < 2 * list + 2; ++s) {
          if ((key & known) == searches[s].key) bins[s * kBins + (key >> shift) % kBins] += weight;
        }
      }
    });
    peers.sum(bins);
    for (std::size_t s = 0; s < searches.size(); ++s) {
      const double* own = &bins[s * kBins];
      if (known == 0) {
        totals[s / 2] = std::accumulate(own, own + kBins, 0.0);
        searches[s].left = share * totals[s / 2];
      }
      searches[s].descend(own, shift, s % 2 == 1);
    }
    known |= std::uint64_t{kBins - 1} << shift;
  }
  std::vector<Quantile> found(lists);
  for (std::size_t list = 0; list < lists; ++list) {
    if (totals[list] > 0)
      found[list] = {value_of(searches[2 * list].key), value_of(searches[2 * list + 1].key)};
  }
  return found;
}

double pooled_upper_quantile(Team& team, const Peers& peers, std::vector<Weighted> parts,
                             double share) {
  Search search;
  std::uint64_t known = 0;
  for (int shift = 64 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    std::vector<double> bins(kBins, 0.0);
    team.sum(parts.size(), kBins, bins.data(), [&](std::size_t p, int, double* own) {
      // Only values with the digits found so far are kept, so the later rounds cost little.
      std::size_t kept = 0;
      for (const auto& row : parts[p]) {
        const std::uint64_t key = key_of(-row.first);
        if ((key & known) != search.key) continue;
        own[(key >> shift) % kBins] += row.second;
        parts[p][kept++] = row;
      }
      parts[p].resize(kept);
    });
    peers.sum(bins);
    if (known == 0) search.left = share * std::accumulate(bins.begin(), bins.end(), 0.0);
    search.descend(bins.data(), shift, false);
    known |= std::uint64_t{kBins - 1} << shift;
  }
  return -value_of(search.key);
}

}  // namespace dualfit::detail
