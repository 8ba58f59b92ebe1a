#include "model/predictor.hpp"

#include <cmath>

#include "base/decision.hpp"
#include "base/text.hpp"

#include "base/random.hpp"
#include "data/keys.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

void write_probabilities(Predictor::Workspace& workspace, const std::vector<double>& offsets,
                         int count, int outputs, double* out) {
  const int classes = std::max(outputs, 2);
  workspace.p.resize(count * (classes + outputs));
  double *p = workspace.p.data(),
         *logits = offsets.empty() ? workspace.scores.data() : p + count * classes;
  for (int k = 0; k < count_of(offsets); ++k) {
    for (int i = k * count; i < (k + 1) * count; ++i) logits[i] = workspace.scores[i] + offsets[k];
  }
  if (outputs == 1) {
    simd::kernels().logistic(logits, count, 1, p + count, p, nullptr);
  } else {
    softmax(logits, count, outputs, 1, p, nullptr);
  }
  for (int r = 0; r < count; ++r, out += classes) {
    for (int k = 0; k < classes; ++k) out[k] = p[k * count + r];
    if (!offsets.empty() || (outputs == 1 && out[0] != out[1])) continue;
    // Rounding can tie probabilities whose scores differ; the argmax must still be the decision.
    const int decision = decide(&workspace.scores[r], outputs, count);
    const double* top = std::max_element(out, out + classes);
    if (top != out + decision) out[decision] = std::nextafter(*top, 1.0);
  }
}

}  // namespace

void refuse_overflow(std::size_t row) {
  fail("The prediction for ", RowAt{row}, " overflows: its values ",
       "are far larger than any in training. Correct or rescale them.");
}

void Predictor::score(const Design& design, RowList rows, const View* view,
                      FeatureWorkspace& workspace, double* scores) const {
  const int run = rows.count * outputs();
  features->score(design, rows, view, workspace,
                  {heads.data(), features->layout().width, outputs(), scores});
  const bool linked = has_log_link(task);
  for (int i = 0; i < run; ++i) {
    if (linked && std::isfinite(scores[i])) scores[i] = std::exp(scores[i]);
    if (!std::isfinite(scores[i])) refuse_overflow(design.sample().row(rows[i % rows.count]));
  }
  for (int i = 0; std::isfinite(clip.lower) && i < run; ++i)
    scores[i] = std::clamp(scores[i], clip.lower, clip.upper);
}

void Predictor::predict(const Design& design, RowList rows, Workspace& workspace,
                        const Outputs& out) const {
  const int count = rows.count, runs = outputs();
  workspace.scores.resize(count * runs);
  double* scores = workspace.scores.data();
  score(design, rows, nullptr, workspace.features, scores);
  for (int k = 0; out.scores && k < runs; ++k) {
    for (int r = 0; r < count; ++r) out.scores[(rows.first + r) * runs + k] = scores[k * count + r];
  }
  for (int r = 0; out.decisions && r < count; ++r)
    out.decisions[rows.first + r] = decide(scores + r, runs, count);
  if (!out.probabilities) return;
  write_probabilities(workspace, offsets, count, runs,
                      out.probabilities + rows.first * task.classes.size());
}

std::uint64_t Predictor::digest() const {
  Key sum = 0;
  for (const double weight : heads) sum = mix(sum, number_key(weight));
  return sum | 1;
}

}  // namespace dualfit::detail
