#include "model/predictor.hpp"

#include <cmath>

#include "base/decision.hpp"
#include "base/text.hpp"

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

void write_probabilities(Predictor::Room& room, int count, int outputs, double* out) {
  const int classes = std::max(outputs, 2);
  room.p.resize(count * classes);
  double* p = room.p.data();
  if (outputs == 1) {
    simd::kernels().logistic(room.scores.data(), count, 1, p + count, p, nullptr);
  } else {
    softmax(room.scores.data(), count, outputs, 1, p, nullptr);
  }
  for (int r = 0; r < count; ++r, out += classes) {
    for (int k = 0; k < classes; ++k) out[k] = p[k * count + r];
    if (outputs == 1 && out[0] != out[1]) continue;
    // Rounding can tie probabilities whose scores differ; the argmax must still be the decision.
    const int decision = decide(&room.scores[r], outputs, count);
    const double* top = std::max_element(out, out + classes);
    if (top != out + decision) out[decision] = std::nextafter(*top, 1.0);
  }
}

}  // namespace

void refuse_overflow(std::size_t row) {
  fail("The prediction for row ", row, " overflows: its values ",
       "are far larger than any in training. Correct or rescale them.");
}

void Predictor::predict(const Design& design, RowList rows, Room& room, const Outputs& out) const {
  const int count = rows.count, runs = outputs();
  room.scores.resize(count * runs);
  double* scores = room.scores.data();
  features->score(design, rows, nullptr, room.features,
                  {heads.data(), features->layout().width, runs, scores});
  for (int i = 0; i < count * runs; ++i) {
    if (!std::isfinite(scores[i])) refuse_overflow(design.sample().row(rows[i % count]));
  }
  for (int k = 0; out.scores && k < runs; ++k) {
    for (int r = 0; r < count; ++r) out.scores[(rows.first + r) * runs + k] = scores[k * count + r];
  }
  for (int r = 0; out.decisions && r < count; ++r)
    out.decisions[rows.first + r] = decide(scores + r, runs, count);
  if (out.probabilities)
    write_probabilities(room, count, runs, out.probabilities + rows.first * task.classes.size());
}

}  // namespace dualfit::detail
