#include "loss/parts.hpp"

namespace dualfit::detail {

const std::vector<LossType>& loss_catalogue() {
  using T = LossType;
  constexpr unsigned rate = T::classifier | T::rate;
  constexpr unsigned error = T::regressor | T::convex | T::labeled;
  static const std::vector<LossType> catalogue = {
      {"log_loss", T::classifier | T::convex | T::labeled, losses::log_loss},
      {"hinge", T::classifier | T::convex | T::labeled | T::kinked | T::binary, losses::hinge},
      {"brier", T::classifier | T::labeled, losses::brier},
      {"mean_prediction", T::classifier | T::of_class, losses::mean_probability},
      {"mean_prediction", T::regressor | T::affine, losses::mean_score, 1},
      {"squared_error", error, losses::squared_error, 2},
      {"absolute_error", error | T::kinked, losses::absolute_error, 1},
      {"huber", error | T::kinked, losses::huber, 2, "delta"},
      {"pinball", error | T::kinked, losses::pinball, 1, "quantile"},
      {"custom_loss", T::classifier | T::regressor | T::labeled, losses::custom},
      {"counterfactual_kl", T::classifier | T::two_views, losses::counterfactual_kl},
      {"counterfactual_flip_rate", rate | T::two_views, losses::flip_rate},
      {"accuracy", rate | T::labeled, losses::accuracy},
      {"error_rate", rate | T::labeled, losses::error_rate},
      {"churn", rate | T::reference, losses::error_rate},
      {"positive_rate", rate | T::of_class, losses::positive_rate},
      {"recall", rate | T::of_class | T::labeled | T::positives, losses::positive_rate},
      {"false_positive_rate", rate | T::of_class | T::labeled | T::negatives,
       losses::positive_rate},
      {"false_negative_rate", rate | T::of_class | T::labeled | T::positives,
       losses::negative_rate},
      {"true_positives", rate | T::of_class | T::labeled | T::internal, losses::true_positives},
  };
  return catalogue;
}

const LossType* find_loss(const std::string& name, unsigned domain) {
  for (const LossType& type : loss_catalogue()) {
    if (name == type.name && type.is(domain)) return &type;
  }
  return nullptr;
}

void Loss::evaluate(const LossInput& in, LossOutput& out) const {
  // Slopes are cheap, so every loss writes them; only the curvature of several outputs is not.
  const std::size_t count = in.count, size = count * in.outputs;
  out.value.resize(count);
  out.exact.resize(is(LossType::rate | LossType::kinked) ? count : 0);
  out.slope.resize(size);
  out.other_slope.resize(size);
  out.curvature.resize(in.order == Order::curvature ? size * in.outputs : size);
  for (Buffer<double>& scratch : out.scratch) scratch.resize(size);
  (level < 0 ? type->evaluate : losses::tail)(*this, in, out);
}

}  // namespace dualfit::detail
