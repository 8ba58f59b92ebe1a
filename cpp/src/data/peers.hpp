// The processes that hold the other rows of a table. A process that is alone is its own only peer,
// so code that pools its summaries here serves one process and many alike.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/archive.hpp"
#include "dualfit/transport.hpp"

namespace dualfit::detail {

/// Every process must make the same calls, in the same order, and never from a team's task.
class Peers {
 public:
  explicit Peers(Transport* transport = nullptr) : transport_(transport) {}

  bool alone() const { return !transport_; }
  std::size_t rank() const { return alone() ? 0 : transport_->rank(); }

  void sum(double* values, std::size_t count) const {
    if (!alone()) transport_->sum(values, count);
  }
  void sum(std::vector<double>& values) const { sum(values.data(), values.size()); }

  /// Each process's arguments, by rank.
  template <class... Parts>
  std::vector<std::tuple<Parts...>> gather(Parts... parts) const {
    std::vector<std::tuple<Parts...>> all;
    if (alone()) {
      all.emplace_back(std::move(parts)...);
      return all;
    }
    const std::string message = Archive::write([&](Archive& a) { transfer_all(a, parts...); });
    for (const std::string& reply : transport_->gather(message)) {
      Archive::read(reply, [&all](Archive& a) {
        std::apply([&a](Parts&... each) { transfer_all(a, each...); }, all.emplace_back());
      });
    }
    return all;
  }

 private:
  Transport* transport_;
};

/// Each process's labelled rows are a few spans of the whole, and its unlabelled rows one more.
/// A row's place is the position that it would have if one process held them all.
class Places {
 public:
  struct Span {
    std::size_t position, place, count;
  };

  Places() = default;
  /// `pieces` count the rows of positive weight alone.
  Places(const Peers& peers, const std::vector<Piece>& pieces, std::size_t unlabeled);

  /// Of all the processes.
  std::size_t size() const { return size_; }
  std::size_t labeled() const { return labeled_; }

  std::size_t place_of(std::size_t position) const;
  /// Nothing if another process holds that row.
  std::optional<std::size_t> position_of(std::size_t place) const;

 private:
  std::vector<Span> spans_;
  std::size_t size_ = 0, labeled_ = 0;
};

}  // namespace dualfit::detail
