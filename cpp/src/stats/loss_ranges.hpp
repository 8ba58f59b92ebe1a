// Ranges of unbounded losses, derived from a frozen model's weights and never from the sample.
#pragma once

#include <vector>

namespace dualfit::detail {

// The largest log-loss of a score of size at most `max_score`: ln(1 + exp(max_score)).
double logistic_range(double max_score);

// The largest KL divergence between predictions whose logits differ by at most `shift`.
double kl_range(double shift);

enum class HiddenUnit { kRelu, kSigmoid, kTanh };

// The extreme of activation(z + change) - activation(z) over z; the other extreme is 0.
double largest_response(HiddenUnit unit, double change);

// The most that the logit of a network with one hidden layer can move, on any input, when its
// pre-activations move by `changes`.
double logit_shift_bound(const std::vector<double>& output_weights,
                         const std::vector<double>& changes, HiddenUnit unit);

}  // namespace dualfit::detail
