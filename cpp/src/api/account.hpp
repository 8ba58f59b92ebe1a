// All that a model knows besides how to predict. The model file holds every field.
#pragma once

#include <memory>
#include <optional>

#include "dualfit/model.hpp"

namespace dualfit::detail {

struct Account {
  Specification specification;
  Solver solver = {};
  std::optional<Result> result = std::nullopt;
  std::shared_ptr<const Certificate> certificate = nullptr;
  Metadata metadata = {};
};

}  // namespace dualfit::detail
