// All that a model knows besides how to predict. The model file holds every field.
#pragma once

#include <memory>
#include <optional>

#include "data/written.hpp"
#include "dualfit/model.hpp"

namespace dualfit::detail {

struct FitRecord {
  Specification specification;
  Solver solver = {};
  std::optional<Result> result = std::nullopt;
  std::shared_ptr<const Certificate> certificate = nullptr;
  Metadata metadata = {};
  NumberForms forms = {};  ///< of the columns that were read from text
};

/// The library's own way into a Model.
struct ModelAccess {
  static Model make(std::shared_ptr<const Predictor> predictor, FitRecord record) {
    return Model(std::move(predictor), std::move(record));
  }
  static Model with_record(const Model& model, FitRecord record) {
    return model.with_record(std::move(record));
  }
  static const Predictor& predictor(const Model& model) { return *model.predictor_; }
  static const FitRecord& record(const Model& model) { return *model.record_; }
};

}  // namespace dualfit::detail
