#include "train/collinear.hpp"

#include <cmath>

#include "base/ranges.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostColumns = 400;  // a sweep of rotations takes their cube
constexpr int kRounds = 3;         // each uncovers about eight digits
constexpr int kMostSweeps = 20;
constexpr double kUncorrelated = 1e-3;
// A feature's size beside that of its terms: below the first it is faint, below the second
// rounding.
constexpr double kFaint = 1e-4, kRounding = 2e-15;
constexpr double kInvolved = 0.01;
constexpr double kWild = 100;  // a mean square, beside that of the ordinary cells

/// head = turn * theta on the dense positions, and the rest stay.
struct Rotation : Basis {
  explicit Rotation(const Layout& given) : own(given), n(given.stride), turn(n * n, 0.0) {
    for (int i = 0; i < n; ++i) turn[i * n + i] = 1;
  }

  const Layout& layout() const override { return own; }
  void to_head(const double* theta, double* head) const override {
    std::copy_n(theta, own.width, head);
    const std::vector<std::int32_t> no_entries(n + 1, 0);
    simd::kernels().score({n, n, turn.data(), {no_entries.data(), nullptr, nullptr}}, theta, head);
  }
  void to_theta(const double* head, double* theta) const override {
    pull_back(head, 1, 0, theta, 0);
  }
  void pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                 std::ptrdiff_t to) const override {
    for (int i = 0; i < count; ++i) std::copy_n(gradients + i * from, own.width, out + i * to);
    simd::kernels().dual.multiply(
        {count, n, n, gradients, from, 1, turn.data(), n, out, to, false});
  }
  simd::Rows<double> transform(const simd::Rows<double>& x, Block<double>& out) const override {
    out.reset(x.count, n);
    simd::kernels().dual.multiply(
        {x.count, n, n, x.dense, n, 1, turn.data(), n, out.row(0), n, false});
    return {x.count, n, out.row(0), x.sparse};
  }

  Layout own;
  int n;
  Buffer<double> turn;
};

/// The mean products of the rotated features.
std::vector<double> products(Team& team, const FeatureRows& rows, const Rotation& rotation) {
  const Sample& sample = rows.design().sample();
  const int n = rotation.n;
  std::vector<double> sums(n * n, 0.0);
  PerWorker<std::pair<FeatureWorkspace, Block<double>>> workspaces(team);
  sum_blocks(
      team, divide_up(sample.size(), kBlockRows), 32, sums.size(), sums.data(),
      [&](std::size_t b, int worker, double* partial) {
        auto& [workspace, block] = workspaces[worker];
        const simd::Rows<double> x =
            rotation.transform(rows.read(block_of(b, sample.size()), 0, workspace), block);
        simd::kernels().dual.multiply({n, n, x.count, x.dense, 1, n, x.dense, n, partial, n, true});
      });
  sample.peers().sum(sums);
  for (double& sum : sums) sum /= static_cast<double>(sample.all().size());
  return sums;
}

/// Jacobi's rotations, which keep small features accurate beside large ones. False if none is due.
bool sweep(std::vector<double>& a, const std::vector<bool>& wild, Rotation& rotation) {
  const int n = rotation.n;
  bool turned = false;
  for (int p = 0; p < rotation.own.constant; ++p) {
    for (int q = 0; q < p; ++q) {
      const double mixed = a[p * n + q], own = a[p * n + p], other = a[q * n + q];
      if (!(wild[p] == wild[q] && own > 0 && other > 0 &&
            std::abs(mixed) > kUncorrelated * std::sqrt(own) * std::sqrt(other)))
        continue;
      const double ratio = (other - own) / (2 * mixed);
      const double tangent = std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(1.0, ratio));
      const double cosine = 1 / std::hypot(1.0, tangent), sine = tangent * cosine;
      const auto rotate = [=](double& x, double& y) {
        std::tie(x, y) = std::pair(cosine * x - sine * y, sine * x + cosine * y);
      };
      for (int k = 0; k < n; ++k) rotate(a[p * n + k], a[q * n + k]);
      for (int k = 0; k < n; ++k) {
        rotate(a[k * n + p], a[k * n + q]);
        rotate(rotation.turn[k * n + p], rotation.turn[k * n + q]);
      }
      turned = true;
    }
  }
  return turned;
}

}  // namespace

std::optional<Collinear> find_collinear(Team& team, const FeatureRows& rows) {
  const Layout& layout = rows.layout();
  if (layout.constant < 2 || layout.constant > kMostColumns) return {};
  const auto rotation = std::make_shared<Rotation>(layout);
  const int n = layout.stride;
  const std::vector<double> before = products(team, rows, *rotation);
  std::vector<double> after = before;
  // Turned into an ordinary column, a few huge cells would drown all its others.
  std::vector<bool> wild(n, false);
  for (int j = 0; j < layout.constant; ++j) wild[j] = before[j * n + j] > kWild * layout.energy[j];
  for (int round = 0; round < kRounds; ++round) {
    for (int count = 0; count < kMostSweeps && sweep(after, wild, *rotation); ++count) team.poll();
    after = products(team, rows, *rotation);
  }
  Collinear found{rotation, {}, {}};
  std::vector<bool> involved(n, false);
  for (int k = 0; k < layout.constant; ++k) {
    const auto term = [&](int j) {
      return std::abs(rotation->turn[j * n + k]) * std::sqrt(before[j * n + j]);
    };
    double terms = 0, ordinary = 0;
    for (int j = 0; j < layout.constant; ++j)
      terms += term(j),
          ordinary += std::abs(rotation->turn[j * n + k]) * std::sqrt(layout.energy[j]);
    const double size = std::sqrt(after[k * n + k]);
    rotation->own.energy[k] =
        size > kRounding * std::min(terms, ordinary) ? std::pow(std::min(size, ordinary), 2) : 0;
    if (rotation->own.energy[k] == 0 || size > kFaint * terms) continue;
    found.faint.push_back(k);
    for (int j = 0; j < layout.constant; ++j)
      involved[j] = involved[j] || term(j) > kInvolved * terms;
  }
  for (int j = 0; j < n; ++j) {
    if (involved[j]) found.involved.push_back(j);
  }
  return found.faint.empty() ? std::nullopt : std::optional(found);
}

}  // namespace dualfit::detail
