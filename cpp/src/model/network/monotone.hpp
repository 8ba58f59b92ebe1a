// Monotone networks. Half of each layer's units rise with the columns that are named, and half
// fall. With ReLU the first then add a convex part and the others a concave one, so together they
// can take any monotone shape. All other inputs are free.
#pragma once

#include "model/network/network.hpp"

namespace dualfit::detail {

/// The signs that each weight may have.
class WeightSigns {
 public:
  WeightSigns(const NetworkShape& shape, const Encoding& encoding,
              const std::vector<ShapeLimit>& shapes);

  /// Gives random weights their signs.
  void reflect(Buffer<float>& weights) const;
  /// Zeroes those of weights [first, first + count) that have the wrong sign.
  void clip(float* weights, std::size_t first, std::size_t count) const;

 private:
  void require(std::size_t place, int sign);

  Buffer<float> least_, most_;  // empty without shapes
};

}  // namespace dualfit::detail
