// The additive family: its settings, the choice of its terms, and its part of the model file.
#include <numeric>

#include "base/text.hpp"
#include "model/additive/features.hpp"
#include "model/additive/freeze.hpp"
#include "model/curves/backfit.hpp"
#include "model/head.hpp"

namespace dualfit::detail {
namespace {

constexpr int kFirstSweeps = 3, kLastSweeps = 2;  // before and after the search for pairs
/// For classes, the second-order marginal likelihood makes variances too small, as is known of
/// penalised quasi-likelihood.
constexpr double kClassSmoothing = 0.6;
constexpr int kMostPairs = 500;

struct PlainAxis {
  int column = 0;
  std::vector<std::uint32_t> kept, waves;
  std::vector<double> shares;
};

struct PlainTerm {
  std::vector<PlainAxis> axes;
  std::vector<double> scales, details;
};

void transfer(Archive& a, PlainAxis& x) {
  a.record([&] {
    a.field("column", x.column);
    a.optional("kept", x.kept);
    a.field("shares", x.shares);
    a.field("waves", x.waves);
  });
}

void transfer(Archive& a, PlainTerm& x) {
  a.record([&] {
    a.field("axes", x.axes);
    a.field("scales", x.scales);
    a.optional("details", x.details);
  });
}

Axis axis_from(const PlainAxis& plain, const Encoding& encoding) {
  require(plain.column >= 0 && plain.column < count_of(encoding.columns),
          "a term reads the model's columns");
  const ColumnTransform& column = encoding.columns[plain.column];
  const std::vector<std::uint32_t>& kept = plain.kept;
  const std::size_t count = column.text ? column.categories() : column.curves->knots.size();
  require(kept.empty() ||
              (std::adjacent_find(kept.begin(), kept.end(), std::greater_equal()) == kept.end() &&
               kept.back() < count && (column.text || (kept[0] == 0 && kept.back() == count - 1))),
          "a term keeps its column's slots in order, and the outer knots");
  Axis axis(plain.column, column, kept);
  axis.shares = plain.shares;
  require(
      all_finite(axis.shares, axis.slots()) &&
          std::all_of(plain.waves.begin(), plain.waves.end(), [&](Wave w) { return axis.has(w); }),
      "a term has a share for each slot, and waves that fit them");
  return axis;
}

AdditiveTerm term_from(const PlainTerm& plain, const Encoding& encoding) {
  const std::size_t count = plain.scales.size();
  require(plain.axes.size() - 1 < 2 && count > 0 && all_finite(plain.scales, count),
          "a term has one or two axes, and finite scales");
  AdditiveTerm term;
  for (double scale : plain.scales) term.coordinates.push_back({{0, 0}, scale});
  for (const PlainAxis& axis : plain.axes) {
    require(axis.waves.size() == count, "a term has waves for each scale");
    for (std::size_t j = 0; j < count; ++j)
      term.coordinates[j].waves[term.axes.size()] = axis.waves[j];
    term.axes.push_back(axis_from(axis, encoding));
  }
  const auto cells = static_cast<std::size_t>(term.axes[0].slots()) * term.row_cells();
  require(term.levels() ? count + 1 == cells : count <= 2 * cells && cells <= 1 << 14,
          "a term has no more waves than its table can hold");
  term.details = plain.details;
  require(all_finite(term.details, term.levels() ? 0 : term.details.size() / cells * cells),
          "a term's details are whole tables");
  return term;
}

class AdditiveFamily : public Family {
 public:
  explicit AdditiveFamily(Additive settings) : settings_(std::move(settings)) {}

  const char* name() const override { return "additive"; }
  Architecture settings() const override { return settings_; }
  void transfer_settings(Archive& a) override {
    a.optional("pairs", settings_.pairs);
    a.optional("listed_pairs", settings_.listed_pairs);
    a.optional("smoothing", settings_.smoothing, 1.0);
    a.optional("special", settings_.special);
  }
  void check() const override;
  bool intercept() const override { return true; }
  bool holds(const ShapeLimit&) const override { return true; }
  bool ranks_columns() const override { return true; }
  bool single_precision() const override { return false; }

  double preparation_cost() const override { return 2000; }
  Encoding encode(Team& team, const Sample& sample, const Specification& specification,
                  std::vector<std::string>& warnings) override;
  std::unique_ptr<Trainable> prepare(Team& team, const TrainingSet& rows) override;

  std::shared_ptr<const Features> read(Archive& a, Encoding& encoding, int,
                                       std::size_t head_size) const override {
    std::vector<PlainTerm> plain;
    a.field("terms", plain);
    for (const ColumnTransform& column : encoding.columns)
      require(column.curves && column.curves->values.empty(),
              "each column of an additive model gives its place");
    std::vector<AdditiveTerm> terms;
    std::size_t cells = 0;
    for (const PlainTerm& term : plain) {
      const AdditiveTerm& added = terms.emplace_back(term_from(term, encoding));
      require((cells += added.cells()) <= head_size, "each output has a weight for each cell");
      require(terms.size() > encoding.columns.size()
                  ? added.pair() && added.axes[0].column() != added.axes[1].column()
                  : !added.pair() && added.axes[0].kept().empty() &&
                        added.axes[0].column() + 1 == count_of(terms),
              "each column has a term, and the pairs follow");
    }
    require(terms.size() >= encoding.columns.size(),
            "each column has a term, and the pairs follow");
    return std::make_shared<AdditiveFeatures>(std::move(terms));
  }

 private:
  std::vector<std::pair<int, int>> listed_pairs(const Encoding& encoding) const;
  void check_special(const Encoding& encoding) const;

  Additive settings_;
  Frozen frozen_;
  double prior_weight_ = 0;  // beside the mean of the negative log-likelihood
};

int find_column(const Encoding& encoding, const std::string& name, const char* argument) {
  std::vector<std::string> names;
  for (const ColumnTransform& column : encoding.columns) {
    if (column.name == name) return count_of(names);
    names.push_back(column.name);
  }
  fail(argument, " names column ", ColumnAt{name}, ", which the model does not see. ",
       suggest(name, names));
}

void AdditiveFamily::check() const {
  const int pairs = settings_.pairs.value_or(count_of(settings_.listed_pairs));
  if (pairs < 0 || pairs > kMostPairs)
    fail("pairs must number from 0 to ", kMostPairs, ", got ", pairs, ".");
  if (settings_.pairs && !settings_.listed_pairs.empty())
    fail("Give a number of pairs or a list of them, not both.");
  if (!(settings_.smoothing >= 0 && std::isfinite(settings_.smoothing)))
    fail("smoothing must be finite and not negative, got ", settings_.smoothing, ".");
  for (const auto& [column, codes] : settings_.special) {
    if (!all_finite(codes, codes.size())) {
      fail("The special codes of ", quote(column),
           " must be finite. With missing='impute', a missing number has a level of its own.");
    }
  }
}

std::vector<std::pair<int, int>> AdditiveFamily::listed_pairs(const Encoding& encoding) const {
  std::vector<std::pair<int, int>> pairs;
  for (const auto& [first, second] : settings_.listed_pairs) {
    if (encoding.unused.count(first) || encoding.unused.count(second)) continue;
    const int a = find_column(encoding, first, "pairs"), b = find_column(encoding, second, "pairs");
    if (a == b)
      fail("pairs has column ", ColumnAt{first}, " with itself. A pair needs two columns.");
    if (std::count(pairs.begin(), pairs.end(), std::pair(a, b)) +
            std::count(pairs.begin(), pairs.end(), std::pair(b, a)) >
        0)
      fail("pairs lists ", quote(first), " with ", quote(second), " twice. List it once.");
    pairs.emplace_back(a, b);
  }
  return pairs;
}

void AdditiveFamily::check_special(const Encoding& encoding) const {
  for (const auto& [name, codes] : settings_.special) {
    if (name != "*" && !encoding.unused.count(name) &&
        encoding.columns[find_column(encoding, name, "special")].text)
      fail("special names column ", ColumnAt{name},
           ", which is text: each of its levels has its own effect already.");
  }
}

Encoding AdditiveFamily::encode(Team& team, const Sample& sample,
                                const Specification& specification,
                                std::vector<std::string>& warnings) {
  const Encoding plain = learn_encoding(team, sample, encoding_rules(specification), warnings);
  if (plain.columns.size() > kMostCurvedColumns) {
    fail("X has ", plain.columns.size(), " columns, and Additive takes at most ",
         kMostCurvedColumns, ". Use Linear, or choose fewer columns.");
  }
  const std::vector<std::pair<int, int>> listed = listed_pairs(plain);
  check_special(plain);
  Residuals rows(team, sample, specification, plain, settings_.special, true);
  Backfit backfit(team, rows);
  backfit.sweep(kFirstSweeps);
  settings_.listed_pairs.empty() ? backfit.find_pairs(settings_.pairs) : backfit.add_pairs(listed);
  backfit.sweep(kLastSweeps);
  const bool unsmoothed = settings_.smoothing == 0;
  if (!unsmoothed) backfit.settle(settings_.smoothing * (rows.classes() ? kClassSmoothing : 1));
  frozen_ = freeze(rows, backfit.terms(), unsmoothed);
  prior_weight_ = unsmoothed ? 0 : rows.dispersion() / rows.all_rows();
  return rows.encoding();
}

std::unique_ptr<Trainable> AdditiveFamily::prepare(Team& team, const TrainingSet& rows) {
  const auto features = std::make_shared<AdditiveFeatures>(std::move(frozen_.terms));
  const Layout layout = features->basis(team)->layout();
  std::vector<double> start(frozen_.weights.size() * layout.width, 0.0);
  for (std::size_t k = 0; k < frozen_.weights.size(); ++k) {
    for (std::size_t j = 0; j < layout.positions.size(); ++j)
      start[k * layout.width + layout.positions[j]] = frozen_.weights[k][j];
    start[k * layout.width + layout.constant] = frozen_.weights[k].back();
  }
  const double noise = has_log_link(rows.specification.task) ? 1 : rows.noise;
  // A squared error is twice the negative log-likelihood, in the target's units.
  const double l2 = prior_weight_ * (rows.regression() ? 2 * rows.unit * noise : 1);
  return trainable_head(team, rows, features, l2, std::move(start));
}

}  // namespace

void AdditiveFeatures::write(Archive& a, const Encoding&) const {
  std::vector<PlainTerm> all;
  for (const AdditiveTerm& term : terms_) {
    PlainTerm& plain = all.emplace_back();
    plain.details = term.details;
    for (const Axis& axis : term.axes)
      plain.axes.push_back({axis.column(), axis.kept(), {}, axis.shares});
    for (const Coordinate& coordinate : term.coordinates) {
      plain.scales.push_back(coordinate.scale);
      for (std::size_t i = 0; i < term.axes.size(); ++i)
        plain.axes[i].waves.push_back(coordinate.waves[i]);
    }
  }
  a.field("terms", all);
}

template <>
std::unique_ptr<Family> make_family(Additive settings) {
  return std::make_unique<AdditiveFamily>(std::move(settings));
}

}  // namespace dualfit::detail
