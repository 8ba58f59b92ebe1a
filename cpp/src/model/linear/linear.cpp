// A linear model: the head lies on the encoded row itself.
#include "model/head.hpp"

namespace dualfit::detail {
namespace {

class LinearFeatures : public Features {
 public:
  explicit LinearFeatures(const Encoding& encoding)
      : Features(encoding.layout, encoding.constant) {}

  double cost(const Design&) const override { return 0; }
  simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                             FeatureWorkspace& workspace) const override {
    return design.read(rows, view, workspace.reader);
  }
  simd::Rows<double> score(const Design& design, RowList rows, const View* view,
                           FeatureWorkspace& workspace, const Scoring& scoring) const override {
    if (view) return Features::score(design, rows, view, workspace, scoring);
    const simd::Rows<double> x =
        design.score(rows, scoring.heads, workspace.reader, scoring.scores);
    scoring.apply(x, 1);
    return x;
  }
  std::shared_ptr<const Basis> basis(Team&) const override { return nullptr; }
  std::vector<int> owners(const Encoding& encoding) const override {
    std::vector<int> all;
    for (int c = 0; c < count_of(encoding.columns); ++c)
      all.insert(all.end(), encoding.columns[c].features(), c);
    return all;
  }

  Interval score_range(const Encoding& encoding, const double* head,
                       const ColumnBounds& bounds) const override {
    return encoding.range(bounds, [head](int position) { return head[position]; });
  }
  double largest_shift(const Encoding&, const double* head, const View& a,
                       const View& b) const override {
    const auto weight = [head](int position) { return head[position]; };
    return std::abs(a.dot(weight) - b.dot(weight));
  }

  std::vector<Wall> walls(const Encoding& encoding, const ShapeLimit& shape,
                          const double*) const override {
    if (encoding.unused.count(shape.column)) return {};
    const ColumnTransform& column = encoding.columns[shape.find(encoding)];
    const std::vector<int>& positions = layout().positions;
    std::vector<Wall> all;
    if (!column.text) {
      const bool slope = shape.kind == ShapeLimit::Kind::slope;  // and a line is convex and concave
      if (slope || shape.monotone())
        all.push_back({{{positions[column.first], -shape.sign()}}, 1 / column.factor});
      if (slope) all.push_back({{{positions[column.first], 1}}, 1 / column.factor});
      return all;
    }
    for (const Wall& of_levels : shape.walls(column)) {
      Wall& wall = all.emplace_back();
      for (const auto& [category, coefficient] : of_levels.terms) {
        if (const int feature = column.indicator(category); feature >= 0)
          wall.terms.emplace_back(positions[feature], coefficient);
      }
    }
    return all;
  }

  void write(Archive&, const Encoding&) const override {}
  void describe(const Encoding& encoding, const double* head, Description& out) const override {
    double intercept = head[layout().constant] * constant();
    for (const ColumnTransform& column : encoding.columns) {
      const std::size_t first = out.coefficients.size();
      for (int f = column.first; f < column.first + column.features(); ++f)
        out.coefficients.push_back(head[layout().positions[f]]);
      intercept -= (out.coefficients[first] *= column.factor) * column.center;
    }
    out.coefficients.push_back(intercept);
  }
  TermMap term_map(const Encoding& encoding) const override {
    TermMap map{{}, std::vector<int>(layout().width, -1), std::vector<double>(layout().width, 0.0)};
    for (const ColumnTransform& column : encoding.columns) {
      for (int f = column.first; f < column.first + column.features(); ++f)
        map.term_of[layout().positions[f]] = count_of(map.columns);
      map.origin[layout().positions[column.first]] = -column.center * column.factor;
      map.columns.push_back({count_of(map.columns)});
    }
    return map;
  }
};

class LinearFamily : public Family {
 public:
  explicit LinearFamily(Linear settings) : settings_(settings) {}

  const char* name() const override { return "linear"; }
  Architecture settings() const override { return settings_; }
  void transfer_settings(Archive& a) override {
    a.field("l2", settings_.l2);
    a.optional("fit_intercept", settings_.fit_intercept, true);
  }
  void check() const override { check_l2(settings_.l2); }
  bool intercept() const override { return settings_.fit_intercept; }
  bool holds(const ShapeLimit&) const override { return true; }
  bool ranks_columns() const override { return true; }
  bool single_precision() const override { return false; }

  double preparation_cost() const override { return 0; }
  Encoding encode(Team& team, const Sample& sample, const Specification& specification,
                  std::vector<std::string>& warnings) override {
    EncodingRules rules = encoding_rules(specification);
    rules.center = intercept();  // nothing else could absorb it
    rules.by_ordinary_cells = true;
    Encoding encoding = learn_encoding(team, sample, rules, warnings);
    encoding.constant = intercept();
    return encoding;
  }
  std::unique_ptr<Trainable> prepare(Team& team, const TrainingSet& rows) override {
    return trainable_head(team, rows, std::make_shared<LinearFeatures>(rows.design.encoding()),
                          settings_.l2);
  }

  std::shared_ptr<const Features> read(Archive&, Encoding& encoding, int,
                                       std::size_t) const override {
    encoding.constant = intercept();
    return std::make_shared<LinearFeatures>(encoding);
  }

 private:
  Linear settings_;
};

}  // namespace

template <>
std::unique_ptr<Family> make_family(Linear settings) {
  return std::make_unique<LinearFamily>(settings);
}

}  // namespace dualfit::detail
