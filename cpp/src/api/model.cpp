#include "dualfit/model.hpp"

#include <cmath>

#include "base/decision.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/conform.hpp"
#include "dualfit/catalogue.hpp"
#include "model/predictor.hpp"
#include "model/profile.hpp"
#include "model/record.hpp"

namespace dualfit {

using namespace detail;

namespace {

constexpr std::size_t kBlocksPerTask = 8;

const ColumnTransform& find_column(const Model& model, const std::string& name) {
  for (const ColumnTransform& column : ModelAccess::predictor(model).encoding->columns) {
    if (column.name == name) return column;
  }
  fail("The model reads no column ", quote(name), ". ", suggest(name, model.columns()));
}

}  // namespace

Model::Model(std::shared_ptr<const Predictor> predictor, FitRecord record)
    : predictor_(std::move(predictor)),
      record_(std::make_shared<const FitRecord>(std::move(record))) {}

Model Model::with_record(FitRecord record) const { return Model(predictor_, std::move(record)); }

Model Model::with_certificate(std::shared_ptr<const Certificate> certificate) const {
  if (certificate && certificate->subject && certificate->subject != predictor_->digest())
    fail("That certificate is another model's. Attach one that this model's certify returned.");
  FitRecord record = *record_;
  record.certificate = std::move(certificate);
  return with_record(std::move(record));
}

Model Model::with_metadata(Metadata metadata) const {
  FitRecord record = *record_;
  record.metadata = std::move(metadata);
  return with_record(std::move(record));
}

Model with_custom_losses(const Model& model, std::optional<Measure> objective,
                         std::vector<Constraint> constraints) {
  FitRecord record = ModelAccess::record(model);
  Specification& own = record.specification;
  const auto text = [&own] {
    std::vector<std::string> parts = {own.objective ? to_string(*own.objective)
                                                    : "the default objective"};
    for (const Constraint& constraint : own.constraints) parts.push_back(to_string(constraint));
    return join(parts, "; ");
  };
  const std::string trained_for = text();
  own.objective = std::move(objective);
  own.constraints = std::move(constraints);
  if (text() != trained_for)
    fail("The model was trained for ", trained_for, ". Give exactly those.");
  return ModelAccess::with_record(model, std::move(record));
}

const Specification& Model::specification() const { return record_->specification; }
const Solver& Model::solver() const { return record_->solver; }
const Certificate* Model::certificate() const { return record_->certificate.get(); }
const Metadata& Model::metadata() const { return record_->metadata; }
bool Model::has_result() const { return record_->result.has_value(); }

Result Model::result() const&& { return result(); }

const Result& Model::result() const& {
  if (!has_result()) fail("This model was taken in the middle of a solve, so it has no result.");
  return *record_->result;
}

const Task& Model::task() const { return predictor_->task; }
std::size_t Model::outputs() const { return predictor_->outputs(); }
const Architecture& Model::architecture() const { return predictor_->architecture; }
std::vector<std::string> Model::encoded_names() const { return predictor_->encoding->names(); }

std::vector<std::string> Model::columns() const {
  std::vector<std::string> names;
  for (const ColumnTransform& column : predictor_->encoding->columns) names.push_back(column.name);
  return names;
}

bool Model::is_text(const std::string& column) const { return find_column(*this, column).text; }

std::vector<std::string> Model::levels(const std::string& column) const {
  return find_column(*this, column).levels;
}

std::vector<double> Model::thresholds() const {
  if (task().classes.empty()) fail("A regressor has no threshold.");
  if (outputs() == 1 && specification().threshold) return {*specification().threshold};
  std::vector<double> offsets = predictor_->offsets, found(outputs());
  offsets.resize(outputs(), 0.0);
  if (outputs() == 1) return {1 / (1 + std::exp(task().positive == 0 ? offsets[0] : -offsets[0]))};
  softmax(offsets.data(), 1, count_of(offsets), 1, found.data(), nullptr);
  return found;
}

std::vector<double> Model::coefficients() const {
  const Description description = predictor_->describe();
  if (description.coefficients.empty()) fail("Only a linear model has coefficients.");
  return description.coefficients;
}

Effects Model::effects() const {
  Description description = predictor_->describe();
  if (description.effects.intercepts.empty()) fail("Only an additive model has effects.");
  return std::move(description.effects);
}

std::vector<std::string> Model::predict(const Table& table, const Outputs& out,
                                        const Resources& resources) const {
  if (task().classes.empty() && (out.probabilities || out.decisions))
    fail("A regressor has scores only.");
  const Sample sample(conform({table}, *predictor_->encoding, record_->forms).table,
                      resources.threads);
  const Design design(*predictor_->encoding, sample);
  const std::size_t blocks = divide_up(sample.size(), kBlockRows);
  Team::open(resources, predictor_->work(design), [&](Team& team) {
    PerWorker<Predictor::Workspace> workspaces(team);
    each_block(team, blocks, kBlocksPerTask, [&](std::size_t b, int worker) {
      predictor_->predict(design, block_of(b, sample.size()), workspaces[worker], out);
    });
  });
  std::vector<std::string> warnings = design.unseen_levels();
  for (const auto& [column, warning] : range_warnings(*predictor_, sample))
    warnings.push_back(warning);
  return warnings;
}

}  // namespace dualfit
