// Released files must load for ever. A new field is `optional`, and needs no new version. To change
// the meaning of one, raise kFormat, add to `migrate`, and add fixtures in tests/data/models.
#include "io/contents.hpp"

#include "base/archive.hpp"
#include "base/text.hpp"
#include "certify/declared.hpp"
#include "data/saved_value.hpp"
#include "dualfit/certificate.hpp"
#include "io/encoding.hpp"
#include "model/family.hpp"
#include "model/predictor.hpp"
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

/// The text beside a tree is for people. A reader passes over it.
void show(Archive& a, std::string text) { a.optional("text", text); }

/// Python holds these as signed numbers.
void rows(Archive& a, std::size_t& count) {
  a.field("rows", count);
  if (count > INT64_MAX) a.at("rows").refuse("is too large");
}

void relation(Archive& a, Relation& value) { a.field("relation", value, {"<=", ">=", "=="}); }

}  // namespace

// These are static, and not in the unnamed namespace, so that the archive's templates find them.

static void transfer(Archive& a, NumberForm& x) {
  a.record([&] {
    a.optional("decimal", x.decimal);
    a.optional("symbol", x.symbol);
    a.optional("bare_limit", x.bare_limit);
  });
}

static void transfer(Archive& a, Condition& x) {
  a.record([&] {
    a.optional("column", x.column);
    a.optional("values", x.values);
    a.optional("between", x.between);
  });
}

static void transfer(Archive& a, std::shared_ptr<const CustomLoss>& loss) {
  if (a.reading() ? a.kind() == Archive::Kind::null : !loss) return;
  const auto saved = std::make_shared<SavedLoss>();
  if (loss) static_cast<CustomLoss&>(*saved) = *loss;
  a.record([&] {
    a.field("name", saved->name);
    a.field("convex", saved->convex);
    a.optional("range", saved->range);
  });
  loss = saved;
}

static void transfer(Archive& a, Measure& x) {
  a.record([&] {
    a.field("name", x.name);
    a.optional("operands", x.operands);
    a.optional("weights", x.weights);
    a.optional("number", x.number);
    a.optional("column", x.column);
    a.optional("views", x.views);
    a.optional("custom", x.custom);
    a.optional("where", x.conditions);
    a.optional("label", x.true_label);
    a.optional("of", x.of_class);
    a.optional("by", x.groups);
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

static void settings(Archive&, std::monostate&) {}

static void settings(Archive& a, Exact& x) {
  a.field("tol", x.tol);
  a.optional("max_iter", x.max_iter);
}

static void settings(Archive& a, Stochastic& x) {
  a.optional("epochs", x.epochs);
  a.optional("batch_size", x.batch_size);
  a.optional("learning_rate", x.learning_rate);
  a.optional("repair", x.repair, true);
}

static void transfer(Archive& a, Solver& x) {
  a.record([&] {
    std::size_t kind = x.index();
    a.field("kind", kind, {"auto", "exact", "stochastic"});
    if (a.reading()) x = std::vector<Solver>{{}, Exact{}, Stochastic{}}[kind];
    std::visit([&a](auto& held) { settings(a, held); }, x);
  });
}

static void transfer(Archive& a, Specification& x) {
  a.record([&] {
    a.optional("classes", x.task.classes);
    a.optional("positive", x.task.positive, -1);
    bool log_link = has_log_link(x.task);
    a.optional("log_link", log_link);
    if (log_link && !x.task.classes.empty()) a.refuse("gives a classifier the log link");
    if (a.reading()) x.task.link = log_link ? "log" : "identity";
    a.field("model", x.model);
    a.optional("objective", x.objective);
    a.optional("constraints", x.constraints);
    a.optional("ignore", x.ignore);
    a.optional("unused", x.unused);
    a.optional("impute", x.impute);
    a.optional("standardize", x.standardize, true);
    a.optional("seed", x.seed);
    a.optional("min_level_rows", x.min_level_rows);
    a.optional("unseen", x.unseen, "auto");
    a.optional("y_range", x.declared.y_range);
    a.optional("x_bounds", x.declared.x_bounds);
    a.optional("max_weight", x.declared.max_weight);
    a.optional("equality_tol", x.declared.equality_tol);
    a.optional("threshold", x.threshold, 0.5);
    a.optional("generalize", x.generalize);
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
    a.optional("expected", x.expected);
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
    a.optional("dual_bound", x.dual_bound);
    a.field("lines", x.lines);
    a.optional("conflict", x.conflict);
    a.optional("conflict_weights", x.conflict_weights);
    a.optional("least_violation", x.least_violation);
    a.optional("hard_rows", x.hard_rows);
    a.optional("warnings", x.warnings);
    a.optional("notes", x.notes);
    a.field("history", x.history);
  });
}

static void transfer(Archive& a, TrainingLine& x) {
  a.record([&] {
    a.field("name", x.name);
    a.field("constraint", x.constraint);
    a.optional("groups", x.groups);
    a.optional("thresholds", x.thresholds);
  });
}

static void transfer(Archive& a, RowSketch& x) {
  a.record([&] {
    a.optional("columns", x.columns);
    a.optional("steps", x.steps);
    a.optional("halvings", x.halvings);
    a.optional("distinct", x.distinct);
    a.optional("chance", x.chance, 1.0);
    a.optional("digests", x.digests);
    a.optional("buckets", x.buckets);
  });
  require(x.steps.size() == x.columns.size() && x.halvings >= 0 && x.halvings < 64,
          "a sketch has a step for each column, and under 64 halvings");
}

static void transfer(Archive& a, Histogram& x) {
  a.record([&] {
    a.field("low", x.low);
    a.field("high", x.high);
    a.field("edges", x.edges);
    a.optional("codes", x.codes);
    a.field("shares", x.shares);
  });
  if (x.shares.size() != x.edges.size() + 2) a.refuse("lacks a share for each bin");
}

static void transfer(Archive& a, Profile& x) {
  a.record([&] {
    a.optional("columns", x.columns);
    a.field("scores", x.scores);
    a.optional("reference", x.reference);
    a.optional("other_reference", x.other_reference);
  });
}

static void transfer(Archive& a, TrainingFacts& x) {
  a.record([&] {
    rows(a, x.rows);
    if (a.reading()) a.optional("probes", x.probes);
    a.optional("unit", x.unit);
    a.optional("exposure", x.exposure);
    a.optional("sketch", x.sketch);
    a.optional("profile", x.profile);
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
    a.field("kind", x.kind, {"finite-sample", "approximate", "unavailable", "proved"});
    rows(a, x.rows);
    a.optional("rows_needed", x.rows_needed);
    a.optional("advice", x.advice);
  });
}

static void transfer(Archive& a, std::shared_ptr<const Certificate>& certificate) {
  if (a.reading() ? a.kind() == Archive::Kind::null : !certificate) return;
  Certificate x = certificate ? *certificate : Certificate{};
  a.record([&] {
    a.field("confidence", x.confidence);
    rows(a, x.rows);
    a.optional("units", x.units);
    a.field("lines", x.lines);
    a.optional("warnings", x.warnings);
    a.optional("notes", x.notes);
  });
  certificate = std::make_shared<const Certificate>(std::move(x));
}

/// Callers index by these numbers without a second thought.
static bool consistent(const Result& result, std::size_t constraints) {
  const std::size_t lines = result.lines.size(), steps = result.history.objective.size();
  bool fits = result.history.seconds.size() == steps &&
              (result.conflict_weights.empty() || result.conflict_weights.size() == lines);
  for (const Line& line : result.lines) fits &= line.constraint < constraints;
  for (std::size_t row : result.hard_rows) fits &= row <= INT64_MAX;
  for (std::size_t line : result.conflict) fits &= line < lines;
  for (const auto* table :
       {&result.history.values, &result.history.slacks, &result.history.multipliers}) {
    fits &= table->size() == steps;
    for (const std::vector<double>& row : *table) fits &= row.size() == lines;
  }
  return fits;
}

/// All but the encoding and the weights.
static void transfer_fit(Archive& a, FitRecord& record, TrainingFacts& training) {
  a.field("specification", record.specification);
  a.optional("solver", record.solver);
  a.optional("result", record.result);
  a.field("training", training);
  a.optional("certificate", record.certificate);
  a.optional("metadata", record.metadata);
  a.optional("forms", record.forms);
}

static void check(const FitRecord& record, const TrainingFacts& training) {
  const Specification& specification = record.specification;
  const Task& task = specification.task;
  require(task.classes.size() != 1 && task.positive < count_of(task.classes),
          "a classifier has two classes or more, the positive one among them");
  if (specification.objective) check_objective(*specification.objective);
  for (const Constraint& constraint : specification.constraints) check(constraint);
  const std::size_t constraints = specification.constraints.size();
  bool fits = !record.result || consistent(*record.result, constraints);
  for (const TrainingLine& line : training.lines) fits &= line.constraint < constraints;
  if (!fits) fail("Its result does not match its constraints.");
}

/// Heads are stored with their features in order, and none of the padding that makes them fast.
static void write_weights(Archive& a, const Predictor& predictor) {
  const Features& features = *predictor.features;
  const Layout& layout = features.layout();
  std::vector<double> weights, intercepts;
  for (std::ptrdiff_t k = 0; k < predictor.outputs(); ++k) {
    const double* head = &predictor.heads[k * layout.width];
    for (int position : layout.positions) weights.push_back(head[position]);
    intercepts.push_back(features.constant() != 0 ? head[layout.constant] : 0);
  }
  Encoding encoding = *predictor.encoding;
  a.field("encoding", encoding);
  a.field("head", weights);
  a.field("intercepts", intercepts);
  std::vector<double> offsets = predictor.offsets;
  a.optional("offsets", offsets);
  features.write(a, encoding);
}

static void read_weights(Archive& a, const Specification& specification, Predictor& predictor) {
  const auto encoding = std::make_shared<Encoding>();
  std::vector<double> weights, intercepts;
  a.field("encoding", *encoding);
  encoding->unused.insert(specification.unused.begin(), specification.unused.end());
  a.field("head", weights);
  a.field("intercepts", intercepts);
  const std::size_t outputs = predictor.outputs();
  const std::unique_ptr<Family> family = family_of(predictor.architecture);
  family->check();
  predictor.features = family->read(a, *encoding, predictor.outputs(), weights.size() / outputs);
  predictor.encoding = encoding;

  const Layout& layout = predictor.features->layout();
  require(all_finite(weights, outputs * layout.positions.size()) && all_finite(intercepts, outputs),
          "each output has a finite weight for each input, and an intercept");
  a.optional("offsets", predictor.offsets);
  require(predictor.offsets.empty() ||
              (all_finite(predictor.offsets, outputs) && !predictor.task.classes.empty()),
          "a classifier has a finite offset for each output, or none");
  predictor.heads.assign(outputs * layout.width, 0.0);
  const double* next = weights.data();
  for (std::size_t k = 0; k < outputs; ++k) {
    double* head = &predictor.heads[k * layout.width];
    for (int position : layout.positions) head[position] = *next++;
    head[layout.constant] = intercepts[k];
    require(predictor.features->constant() != 0 || intercepts[k] == 0,
            "a model without intercepts has none");
  }
}

/// Format 1 gave every model the fields of every family, empty where they were another's.
static void migrate(Archive& a, std::uint32_t format) {
  if (format != 1) return;
  a.drop_if("landmarks", [](Archive&) {});
  a.drop_if("layers", [](Archive& empty) { empty.items(0); });
}

void write_contents(Archive& a, const Model& model) {
  FitRecord record = ModelAccess::record(model);
  TrainingFacts training = ModelAccess::predictor(model).training;
  a.record([&] {
    transfer_fit(a, record, training);
    write_weights(a, ModelAccess::predictor(model));
  });
}

Model read_contents(std::string_view bytes, std::uint32_t format) {
  FitRecord record;
  const auto predictor = std::make_shared<Predictor>();
  Archive::read(bytes, [&](Archive& a) {
    a.record([&] {
      migrate(a, format);
      transfer_fit(a, record, predictor->training);
      check(record, predictor->training);
      predictor->task = record.specification.task;
      predictor->architecture = record.specification.model;
      read_weights(a, record.specification, *predictor);
      settle({}, record.specification.declared, predictor->task, *predictor->encoding);
      predictor->clip = clip_of(record.specification.declared);
    });
  });
  return ModelAccess::make(predictor, std::move(record));
}

}  // namespace dualfit::detail
