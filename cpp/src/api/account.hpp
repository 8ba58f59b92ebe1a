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

/// The library's own way into a Model.
struct Inside {
  static Model make(std::shared_ptr<const Predictor> predictor, Account account) {
    return Model(std::move(predictor), std::move(account));
  }
  static Model with_account(const Model& model, Account account) {
    return model.with_account(std::move(account));
  }
  static const Predictor& predictor(const Model& model) { return *model.predictor_; }
  static const Account& account(const Model& model) { return *model.account_; }
};

}  // namespace dualfit::detail
