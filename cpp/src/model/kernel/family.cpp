// The kernel family: its settings, its preparation and its part of the model file.
#include "base/text.hpp"
#include "loss/loss.hpp"
#include "model/curves/inputs.hpp"
#include "model/head.hpp"
#include "model/kernel/features.hpp"

namespace dualfit::detail {
namespace {

constexpr double kPriorPrecision = 0.15;

/// Encoded rows, compressed.
struct PlainLandmarks {
  std::vector<std::uint32_t> starts, features;
  std::vector<double> values;
};

void transfer(Archive& a, PlainLandmarks& x) {
  a.record([&] {
    a.field("starts", x.starts);
    a.field("features", x.features);
    a.field("values", x.values);
  });
}

PlainLandmarks plain_landmarks(const simd::Rows<double>& rows, const Layout& input) {
  std::vector<std::uint32_t> feature_at(input.width);
  for (std::uint32_t f = 0; f < input.positions.size(); ++f) feature_at[input.positions[f]] = f;
  PlainLandmarks plain{{0}, {}, {}};
  for (std::ptrdiff_t r = 0; r < rows.count; ++r) {
    std::vector<std::pair<std::uint32_t, double>> entries;
    for (int p = 0; p < input.constant; ++p)
      entries.emplace_back(feature_at[p], rows.dense[r * rows.stride + p]);
    for (int e = rows.sparse.start[r]; e < rows.sparse.start[r + 1]; ++e)
      entries.emplace_back(feature_at[rows.sparse.index[e]], rows.sparse.value[e]);
    std::sort(entries.begin(), entries.end());
    for (const auto& [feature, value] : entries) {
      plain.features.push_back(feature);
      plain.values.push_back(value);
    }
    plain.starts.push_back(static_cast<std::uint32_t>(plain.values.size()));
  }
  return plain;
}

std::shared_ptr<const Features> kernel_from(const Kernel& settings, const Layout& input,
                                            const PlainLandmarks& plain) {
  const std::size_t rank = plain.starts.size() - 1, entries = plain.features.size();
  require(rank <= static_cast<std::size_t>(settings.rank) && entries < (1U << 31) &&
              plain.starts[0] == 0 && std::is_sorted(plain.starts.begin(), plain.starts.end()) &&
              plain.starts[rank] == entries && all_finite(plain.values, entries) &&
              entries >= rank * input.constant,
          "the landmarks are finite, and list every dense feature");
  // Landmarks are dense in memory, so a small file can describe a very large model.
  if (const double needed = 8.0 * static_cast<double>(rank) * input.width;
      needed > memory_limit()) {
    fail("Its landmarks would need about ", bytes_text(needed), " of memory, and there is ",
         bytes_text(memory_limit()), ".");
  }
  Block<double> block;
  block.reset(static_cast<int>(rank), input.stride);
  std::fill(block.dense.begin(), block.dense.end(), 0.0);
  for (int r = 0; r < block.count; block.close(r++)) {
    block.row(r)[input.constant] = 1;
    for (std::size_t e = plain.starts[r]; e < plain.starts[r + 1]; ++e) {
      const std::uint32_t feature = plain.features[e];
      require(feature < input.positions.size() &&
                  (e == plain.starts[r] || feature > plain.features[e - 1]),
              "a landmark lists its features in order");
      const int position = input.positions[feature];
      if (position < input.stride) {
        block.row(r)[position] = plain.values[e];
      } else {
        block.push(position, plain.values[e]);
      }
    }
  }
  return std::make_shared<KernelFeatures>(settings, input, std::move(block));
}

class KernelFamily : public Family {
 public:
  explicit KernelFamily(Kernel settings) : settings_(std::move(settings)) {}

  const char* name() const override { return "kernel"; }
  Architecture settings() const override { return settings_; }
  void transfer_settings(Archive& a) override {
    a.field("kernel", settings_.kernel);
    a.field("gamma", settings_.gamma);
    a.field("rank", settings_.rank);
    a.field("degree", settings_.degree);
    a.field("coef0", settings_.coef0);
    a.field("l2", settings_.l2);
    a.optional("fit_intercept", settings_.fit_intercept, true);
    a.optional("landmarks", settings_.landmarks, "rows");
    transfer_inputs(a, settings_.inputs);
  }
  void check() const override {
    check_l2(settings_.l2);
    check_inputs(settings_.inputs);
    const std::vector<std::string> kinds = {"rbf", "laplacian", "polynomial"};
    if (std::find(kinds.begin(), kinds.end(), settings_.kernel) == kinds.end()) {
      fail("There is no kernel ", quote(settings_.kernel), ". ", suggest(settings_.kernel, kinds));
    }
    if (settings_.gamma && !(*settings_.gamma > 0 && std::isfinite(*settings_.gamma))) {
      fail("gamma must be positive and finite, got ", *settings_.gamma, ".");
    }
    if (settings_.landmarks != "auto" && settings_.landmarks != "rows")
      fail("landmarks must be 'auto' or 'rows', got ", quote(settings_.landmarks), ".");
    if (settings_.rank < 1) fail("rank must be at least 1, got ", settings_.rank, ".");
    if (settings_.degree < 1 || settings_.degree > 20)
      fail("degree must be from 1 to 20, got ", settings_.degree, ".");
    if (!(settings_.coef0 >= 0 && std::isfinite(settings_.coef0))) {
      fail("coef0 must be finite and not negative, got ", settings_.coef0, ".");
    }
  }
  bool intercept() const override { return settings_.fit_intercept; }
  bool holds(const ShapeLimit&) const override { return false; }
  bool single_precision() const override { return false; }

  double preparation_cost() const override { return 20.0 * settings_.rank; }
  Encoding encode(Team& team, const Sample& sample, const Specification& specification,
                  std::vector<std::string>& warnings) override {
    EncodingRules rules = encoding_rules(specification);
    rules.center = rules.scale || settings_.kernel != "polynomial";  // a distance absorbs it
    return learn_inputs(team, sample, specification, learn_encoding(team, sample, rules, warnings),
                        InputUse::distance, settings_.inputs);
  }
  std::unique_ptr<Trainable> prepare(Team& team, const TrainingSet& rows) override {
    // A deviance, or a loss under a link, is not in the squared units of a score.
    const bool other =
        has_log_link(rows.specification.task) || power_of(rows.specification.objective);
    const double units = other ? rows.unit / std::pow(rows.output.scale, 2) : 1;
    settings_.l2 = settings_.l2.value_or(units * rows.l2_of_prior(kPriorPrecision));
    const auto features = choose_landmarks(team, settings_, rows.design, rows.specification.seed);
    settings_ = features->settings();
    return trainable_head(team, rows, features, *settings_.l2);
  }

  std::shared_ptr<const Features> read(Archive& a, Encoding& encoding, int,
                                       std::size_t head_size) const override {
    PlainLandmarks plain;
    a.field("landmarks", plain);
    require(
        settings_.gamma && settings_.l2 && head_size > 0 && plain.starts.size() == head_size + 1,
        "a model has the parts of its kind");
    return kernel_from(settings_, encoding.layout, plain);
  }

 private:
  Kernel settings_;
};

}  // namespace

void KernelFeatures::write(Archive& a, const Encoding& encoding) const {
  PlainLandmarks plain = plain_landmarks(landmarks_.rows(), encoding.layout);
  a.field("landmarks", plain);
}

template <>
std::unique_ptr<Family> make_family(Kernel settings) {
  return std::make_unique<KernelFamily>(std::move(settings));
}

}  // namespace dualfit::detail
