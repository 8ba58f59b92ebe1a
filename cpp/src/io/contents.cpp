// Released files must load for ever. To change a record, raise the version in model_file.cpp, keep
// reading the earlier form, and add fixtures beside those in tests/data/models.
#include "io/contents.hpp"

#include "base/archive.hpp"
#include "base/text.hpp"
#include "dualfit/certificate.hpp"
#include "io/plain.hpp"
#include "model/record.hpp"
#include "plan/grammar.hpp"

namespace dualfit::detail {
namespace {

/// What a file keeps of a custom loss.
struct SavedLoss : CustomLoss {
  void evaluate(std::size_t, std::size_t, const double*, const double*, double*,
                double*) const override {
    fail("The custom loss ", quote(name), " is code, which a model file does not hold. The ",
         "model still predicts. To evaluate or certify it, use with_custom_losses in C++, or keep "
         "the estimator as a pickle in Python.");
  }
};

struct Contents {
  FitRecord record;
  PlainModel model;
  TrainingFacts training;
};

/// The text beside a tree is for people. A reader passes over it.
void show(Archive& a, std::string text) { a.field("text", text); }

/// Python holds these as signed numbers.
void rows(Archive& a, std::size_t& count) {
  a.field("rows", count);
  if (count > INT64_MAX) a.refuse("is too large");
}

void relation(Archive& a, Relation& value) { a.field("relation", value, {"<=", ">=", "=="}); }

}  // namespace

// These are static, and not in the unnamed namespace, so that the archive's templates find them.

static void transfer(Archive& a, Value& value) {
  if (a.reading() && a.peek() == Archive::text) value = std::string();
  for (const bool flag : {false, true}) {
    const auto* held = std::get_if<bool>(&value.data);
    if (!a.marker(flag ? kCborTrue : kCborFalse, held && *held == flag)) continue;
    value = flag;
    return;
  }
  std::visit([&a](auto& held) { transfer(a, held); }, value.data);
}

static void transfer(Archive& a, Condition& x) {
  a.record([&] {
    a.field("column", x.column);
    a.field("values", x.values);
    a.field("between", x.between);
  });
}

static void transfer(Archive& a, std::shared_ptr<const CustomLoss>& loss) {
  if (a.marker(kCborNull, !loss)) return;
  const auto saved = std::make_shared<SavedLoss>();
  if (loss) static_cast<CustomLoss&>(*saved) = *loss;
  a.record([&] {
    a.field("name", saved->name);
    a.field("convex", saved->convex);
    a.field("range", saved->range);
  });
  loss = saved;
}

static void transfer(Archive& a, Measure& x) {
  a.record([&] {
    a.field("name", x.name);
    a.field("operands", x.operands);
    a.field("weights", x.weights);
    a.field("number", x.number);
    a.field("column", x.column);
    a.field("views", x.views);
    a.field("custom", x.custom);
    a.field("where", x.conditions);
    a.field("label", x.true_label);
    a.field("of", x.of_class);
    a.field("by", x.groups);
  });
}

static void transfer(Archive& a, Constraint& x) {
  a.record([&] {
    show(a, dualfit::to_string(x));
    a.field("measure", x.measure);
    relation(a, x.relation);
    a.field("limit", x.limit);
  });
}

static void settings(Archive& a, Linear& x) {
  a.field("l2", x.l2);
  a.field("fit_intercept", x.fit_intercept);
}

static void settings(Archive& a, Kernel& x) {
  a.field("kernel", x.kernel);
  a.field("gamma", x.gamma);
  a.field("rank", x.rank);
  a.field("degree", x.degree);
  a.field("coef0", x.coef0);
  a.field("l2", x.l2);
  a.field("fit_intercept", x.fit_intercept);
}

static void settings(Archive& a, MLP& x) {
  if (a.reading()) x.hidden.clear();
  a.field("hidden", x.hidden);
  a.field("activation", x.activation);
  a.field("l2", x.l2);
  a.field("fit_intercept", x.fit_intercept);
}

static void settings(Archive&, std::monostate&) {}

static void settings(Archive& a, Exact& x) {
  a.field("tol", x.tol);
  a.field("max_iter", x.max_iter);
}

static void settings(Archive& a, Stochastic& x) {
  a.field("epochs", x.epochs);
  a.field("batch_size", x.batch_size);
  a.field("learning_rate", x.learning_rate);
  a.field("repair", x.repair);
}

template <class... Kinds>
static void one_of(Archive& a, std::variant<Kinds...>& x,
                   std::initializer_list<const char*> names) {
  a.record([&] {
    std::size_t kind = x.index();
    a.field("kind", kind, names);
    const std::variant<Kinds...> blanks[] = {Kinds{}...};
    if (a.reading()) x = blanks[kind];
    std::visit([&a](auto& held) { settings(a, held); }, x);
  });
}

static void transfer(Archive& a, Architecture& x) { one_of(a, x, {"linear", "kernel", "mlp"}); }
static void transfer(Archive& a, Solver& x) { one_of(a, x, {"auto", "exact", "stochastic"}); }

static void transfer(Archive& a, Specification& x) {
  a.record([&] {
    a.field("classes", x.task.classes);
    a.field("positive", x.task.positive);
    a.field("model", x.model);
    a.field("objective", x.objective);
    a.field("constraints", x.constraints);
    a.field("ignore", x.ignore);
    a.field("impute", x.impute);
    a.field("standardize", x.standardize);
    a.field("seed", x.seed);
  });
}

static void transfer(Archive& a, PlainEncoding& x) {
  a.record([&] {
    a.field("names", x.names);
    a.field("levels", x.levels);
    a.field("missing_feature", x.missing_feature);
    a.field("fill", x.fill);
    a.field("center", x.center);
    a.field("factor", x.factor);
    a.field("mean_square", x.mean_square);
    a.field("dense", x.dense);
  });
}

static void transfer(Archive& a, PlainLayer& x) {
  a.record([&] {
    a.field("weights", x.weights);
    a.field("biases", x.biases);
  });
}

static void transfer(Archive& a, PlainLandmarks& x) {
  a.record([&] {
    a.field("starts", x.starts);
    a.field("features", x.features);
    a.field("values", x.values);
  });
}

static void transfer(Archive& a, Line& x) {
  a.record([&] {
    a.field("name", x.name);
    a.field("constraint", x.constraint);
    relation(a, x.relation);
    a.field("limit", x.limit);
    a.field("value", x.value);
    a.field("slack", x.slack);
    a.field("met", x.met);
    rows(a, x.rows);
    a.field("multiplier", x.multiplier);
  });
}

static void transfer(Archive& a, History& x) {
  a.record([&] {
    a.field("objective", x.objective);
    a.field("seconds", x.seconds);
    a.field("values", x.values);
    a.field("slacks", x.slacks);
    a.field("multipliers", x.multipliers);
  });
}

static void transfer(Archive& a, Result& x) {
  a.record([&] {
    a.field("status", x.status, {"optimal", "feasible", "infeasible", "unmet"});
    a.field("stop_reason", x.stop_reason);
    a.field("objective", x.objective);
    a.field("dual_bound", x.dual_bound);
    a.field("lines", x.lines);
    a.field("conflict", x.conflict);
    a.field("conflict_weights", x.conflict_weights);
    a.field("least_violation", x.least_violation);
    a.field("warnings", x.warnings);
    a.field("notes", x.notes);
    a.field("history", x.history);
  });
}

static void transfer(Archive& a, TrainingLine& x) {
  a.record([&] {
    a.field("name", x.name);
    a.field("constraint", x.constraint);
    a.field("groups", x.groups);
    a.field("thresholds", x.thresholds);
  });
}

static void transfer(Archive& a, TrainingFacts& x) {
  a.record([&] {
    rows(a, x.rows);
    a.field("probes", x.probes);
    a.field("lines", x.lines);
  });
}

static void transfer(Archive& a, CertificateLine& x) {
  a.record([&] {
    a.field("name", x.name);
    a.field("constraint", x.constraint);
    relation(a, x.relation);
    a.field("limit", x.limit);
    a.field("estimate", x.estimate);
    a.field("bound", x.bound);
    a.field("verdict", x.verdict, {"certified", "violated", "undecided"});
    a.field("kind", x.kind, {"finite-sample", "approximate", "unavailable"});
    rows(a, x.rows);
    a.field("rows_needed", x.rows_needed);
    a.field("advice", x.advice);
  });
}

static void transfer(Archive& a, std::shared_ptr<const Certificate>& certificate) {
  if (a.marker(kCborNull, !certificate)) return;
  Certificate x = certificate ? *certificate : Certificate{};
  a.record([&] {
    a.field("confidence", x.confidence);
    rows(a, x.rows);
    a.field("lines", x.lines);
    a.field("warnings", x.warnings);
    a.field("notes", x.notes);
  });
  certificate = std::make_shared<const Certificate>(std::move(x));
}

static void transfer(Archive& a, Contents& x) {
  a.record([&] {
    a.field("specification", x.record.specification);
    a.field("solver", x.record.solver);
    a.field("encoding", x.model.encoding);
    a.field("layers", x.model.layers);
    a.field("landmarks", x.model.landmarks);
    a.field("head", x.model.head);
    a.field("intercepts", x.model.intercepts);
    a.field("result", x.record.result);
    a.field("training", x.training);
    a.field("certificate", x.record.certificate);
    a.field("metadata", x.record.metadata);
  });
}

/// Callers index by these numbers without a second thought.
static bool consistent(const Result& result, std::size_t constraints) {
  const std::size_t lines = result.lines.size(), steps = result.history.objective.size();
  bool fits = result.history.seconds.size() == steps &&
              (result.conflict_weights.empty() || result.conflict_weights.size() == lines);
  for (const Line& line : result.lines) fits &= line.constraint < constraints;
  for (std::size_t line : result.conflict) fits &= line < lines;
  for (const auto* table :
       {&result.history.values, &result.history.slacks, &result.history.multipliers}) {
    fits &= table->size() == steps;
    for (const std::vector<double>& row : *table) fits &= row.size() == lines;
  }
  return fits;
}

void append_contents(const Model& model, std::string& out) {
  Contents contents{ModelAccess::record(model), to_plain(ModelAccess::predictor(model)),
                    ModelAccess::predictor(model).training};
  Archive archive(&out);
  transfer(archive, contents);
}

Model read_contents(std::string_view bytes) {
  Contents contents;
  Archive archive(bytes);
  transfer(archive, contents);
  if (!archive.finished()) archive.refuse("should be the last");

  const FitRecord& record = contents.record;
  const Specification& specification = record.specification;
  if (specification.objective) check_objective(*specification.objective);
  for (const Constraint& constraint : specification.constraints) check(constraint);
  const std::size_t constraints = specification.constraints.size();
  bool fits = !record.result || consistent(*record.result, constraints);
  for (const TrainingLine& line : contents.training.lines) fits &= line.constraint < constraints;
  if (!fits) fail("Its result does not match its constraints.");

  auto predictor = std::make_shared<Predictor>(
      from_plain(specification.task, specification.model, contents.model));
  predictor->training = std::move(contents.training);
  return ModelAccess::make(std::move(predictor), std::move(contents.record));
}

}  // namespace dualfit::detail
