#include "data/peers.hpp"

#include <algorithm>
#include <cstdint>

namespace dualfit::detail {

Places::Places(const Peers& peers, const std::vector<Piece>& pieces, std::size_t unlabeled) {
  std::vector<std::size_t> own_firsts, own_counts;
  for (const Piece& piece : pieces)
    own_firsts.push_back(piece.first), own_counts.push_back(piece.rows);
  own_firsts.push_back(SIZE_MAX), own_counts.push_back(unlabeled);

  std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> order;
  std::size_t rank = 0;
  for (const auto& [firsts, counts] : peers.gather(own_firsts, own_counts)) {
    for (std::size_t i = 0; i < firsts.size(); ++i) order.emplace_back(firsts[i], rank, counts[i]);
    ++rank;
  }
  std::sort(order.begin(), order.end());
  std::size_t position = 0;
  for (const auto& [first, holder, count] : order) {
    if (holder == peers.rank() && count > 0) {
      spans_.push_back({position, size_, count});
      position += count;
    }
    size_ += count;
    if (first != SIZE_MAX) labeled_ = size_;
  }
}

std::size_t Places::place_of(std::size_t position) const {
  const auto span = std::partition_point(spans_.begin(), spans_.end(), [&](const Span& s) {
    return s.position + s.count <= position;
  });
  return span->place + position - span->position;
}

std::optional<std::size_t> Places::position_of(std::size_t place) const {
  const auto span = std::partition_point(spans_.begin(), spans_.end(),
                                         [&](const Span& s) { return s.place + s.count <= place; });
  if (span == spans_.end() || span->place > place) return std::nullopt;
  return span->position + place - span->place;
}

}  // namespace dualfit::detail
