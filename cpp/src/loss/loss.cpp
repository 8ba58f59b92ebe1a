#include <utility>

#include "loss/parts.hpp"

namespace dualfit::detail {

const std::vector<LossType>& loss_catalogue() {
  static const std::vector<LossType> catalogue = [] {
    std::vector<LossType> all;
    for (const auto family : {losses::of_probabilities, losses::of_margins, losses::of_decisions,
                              losses::of_amounts, losses::of_changes, losses::of_the_user}) {
      for (const LossType& type : family()) all.push_back(type);
    }
    return all;
  }();
  return catalogue;
}

const LossType* find_loss(const std::string& name, unsigned domain) {
  for (const LossType& type : loss_catalogue()) {
    if (name == type.name && type.is(domain)) return &type;
  }
  return nullptr;
}

bool Loss::convex() const {
  if (past) return false;
  if (is(LossType::deviance)) return log_link && parameter <= 2;
  if (log_link) return is(LossType::affine);
  return custom ? custom->convex : is(LossType::convex | LossType::affine);
}

void Loss::evaluate(const LossInput& in, LossOutput& out) const {
  if (past) return losses::share_past(*this, in, out);
  // Slopes are cheap, so every loss writes them; only the curvature of several outputs is not.
  const std::size_t count = in.count, size = count * in.outputs;
  out.value.resize(count);
  out.exact.resize(is(LossType::rate | LossType::kinked) ? count : 0);
  out.slope.resize(size);
  out.other_slope.resize(size);
  out.curvature.resize(in.order == Order::curvature ? count * in.pairs() : size);
  for (Buffer<double>& scratch : out.scratch) scratch.resize(size);
  const bool chained = log_link && !is(LossType::deviance);
  const auto run = chained         ? losses::through_logarithm
                   : auxiliary < 0 ? type->evaluate
                                   : losses::tail;
  if (!offsets.empty()) {
    LossInput logits = in;
    out.moved.resize(3 * size);
    double* next = out.moved.data();
    for (const double** scores : {&logits.scores, &logits.other, &logits.start}) {
      if (!*scores || (scores == &logits.other && !is(LossType::two_views))) continue;
      for (std::size_t k = 0; k < offsets.size(); ++k) {
        for (std::size_t i = k * count; i < (k + 1) * count; ++i)
          next[i] = (*scores)[i] + offsets[k];
      }
      *scores = std::exchange(next, next + size);
    }
    return run(*this, logits, out);
  }
  if (origin == 0 || is(LossType::two_views)) return run(*this, in, out);

  LossInput moved = in;
  out.moved.resize(2 * count);
  const auto move = [&](const double*& values, double by, std::size_t place) {
    for (std::size_t r = 0; r < count; ++r) out.moved[place + r] = values[r] + by;
    values = &out.moved[place];
  };
  if (is(LossType::residual)) {
    move(moved.targets, -origin, 0);
    return run(*this, moved, out);
  }
  move(moved.scores, origin, 0);
  if (in.start) move(moved.start, origin, count);
  run(*this, moved, out);
  // Adding the origin rounded the scores. To first order, that can be undone.
  for (std::size_t r = 0; r < count; ++r) {
    const double lost = in.scores[r] - (moved.scores[r] - origin);
    out.value[r] += out.slope[r] * lost;
    if (in.order == Order::curvature && !kinked()) out.slope[r] += out.curvature[r] * lost;
  }
}

}  // namespace dualfit::detail
