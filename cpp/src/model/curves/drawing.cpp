// How Residuals gets its rows, their weights and their places.
#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/design.hpp"
#include "data/knots.hpp"
#include "loss/loss.hpp"
#include "model/curves/residuals.hpp"
#include "model/predictor.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostKnots = 128, kMostCodes = 32;
/// A limit on slopes needs every knot free, and leaves no fine detail to find.
constexpr int kMostBentKnots = 33;
/// Shapes are plain from this many rows, or fewer of a wide table. The final solve sees them all.
constexpr double kMostRows = 200e3, kFewestRows = 20e3, kMostNumbers = 8e6;
/// Whole weights count rows, unless even the least is above this, as a survey's are.
constexpr double kLargestCount = 20;
constexpr std::size_t kColumnsAtOnce = 32, kBlocksPerTask = 16;

/// What turns a weight into a number of rows. Other weights than counts give Kish's effective size.
double rows_per_weight(Team& team, const Sample& sample, bool counts) {
  std::vector<double> sums =
      sum_ranges(team, sample.labeled(), 3, [&](auto first, auto end, double* sum) {
        for (std::size_t i = first; i < end; ++i) {
          const double weight = sample.weight(i), share = weight / sample.all_weight();
          sum[0] += share * share, sum[1] += weight != std::floor(weight),
              sum[2] += weight <= kLargestCount;
        }
      });
  sample.peers().sum(sums);
  return counts && sums[1] == 0 && sums[2] > 0 ? 1 : 1 / sums[0] / sample.all_weight();
}

std::vector<double> codes_of(const SpecialCodes& special, const std::string& column) {
  std::vector<double> codes;
  for (const std::string& key : {column, std::string("*")}) {
    if (const auto given = special.find(key); given != special.end())
      codes.insert(codes.end(), given->second.begin(), given->second.end());
  }
  std::sort(codes.begin(), codes.end());
  codes.erase(std::unique(codes.begin(), codes.end()), codes.end());
  if (codes.size() > kMostCodes) {
    fail("special gives ", codes.size(), " codes for column ", ColumnAt{column},
         ", and the most is ", kMostCodes, ". If it holds categories, make it text.");
  }
  return codes;
}

/// A model that knew the rounded code would miss the stated one in any other table.
void refuse_rounded_code(const Table& table, std::size_t column, const std::vector<double>& codes,
                         double value) {
  for (const double code : codes) {
    if (value != as_held(table, column, code)) continue;
    fail("Column ", ColumnAt{table.columns[column].name},
         " is float32, which rounds its special code ", number_text(code),
         ". Read it as float64, or use a code that float32 holds, such as -1.");
  }
}

}  // namespace

Residuals::Residuals(Team& team, const Sample& sample, const Specification& specification,
                     const Encoding& encoding, const SpecialCodes& special, bool counts)
    : team_(team),
      sample_(sample),
      encoding_(encoding),
      shapes_(encoding.columns.size()),
      outputs_(outputs_of(specification.task)),
      classes_(!specification.task.classes.empty()),
      log_link_(has_log_link(specification.task)),
      power_(power_of(specification.objective).value_or(0)) {
  for (const ShapeLimit& shape : ShapeLimit::all(specification.constraints, specification.task)) {
    if (!encoding.unused.count(shape.column)) shapes_[shape.find(encoding)].push_back(shape);
  }
  draw_rows(counts);
  choose_encoding(encoding, special);
  read_places();
  start_scores(specification.task);
}

bool Residuals::bends(int column) const {
  return std::any_of(shapes_[column].begin(), shapes_[column].end(),
                     [](const ShapeLimit& shape) { return !shape.monotone(); });
}

void Residuals::draw_rows(bool counts) {
  const double most =
      std::clamp(kMostNumbers / count_of(encoding_.columns), kFewestRows, kMostRows);
  const double share = most / static_cast<double>(sample_.all().labeled());
  const double factor = rows_per_weight(team_, sample_, counts);
  for (std::size_t i = 0; i < sample_.labeled(); ++i) {
    if (share < 1 && uniform(0, sample_.all().place_of(i)) >= share) continue;
    drawn_.push_back(i);
    weights_.push_back(factor * sample_.weight(i));
    targets_.push_back(sample_.target(i));
    rows_ += weights_.back();
  }
  sample_.peers().sum(&rows_, 1);
  all_rows_ = factor * sample_.all_weight();
}

void Residuals::choose_encoding(const Encoding& plain, const SpecialCodes& special) {
  const Table& table = sample_.table();
  const ColumnIndex index(table);
  std::vector<CurvedColumn> curved;
  std::vector<int> numbers;
  for (const ColumnTransform& column : plain.columns) {
    if (!column.text) numbers.push_back(count_of(curved));
    curved.emplace_back().energy = {1};
    curved.back().column = count_of(curved) - 1;
    if (!column.text) curved.back().curves.codes = codes_of(special, column.name);
  }
  for (std::size_t first = 0; first < numbers.size(); first += kColumnsAtOnce) {
    std::vector<Weighted> values(std::min(kColumnsAtOnce, numbers.size() - first));
    team_.run(values.size(), [&](std::size_t j, int worker) {
      team_.poll(worker);
      const int c = numbers[first + j];
      const std::size_t source = index.find(plain.columns[c].name, "the model uses");
      const std::vector<double>& codes = curved[c].curves.codes;
      values[j].reserve(drawn_.size());
      for (std::size_t i = 0; i < drawn_.size(); ++i) {
        const double value = number_at(table, source, sample_.row(drawn_[i]));
        if (std::isnan(value) || std::find(codes.begin(), codes.end(), value) != codes.end())
          continue;
        refuse_rounded_code(table, source, codes, value);
        values[j].emplace_back(value, weights_[i]);
      }
    });
    std::vector<int> most;
    for (std::size_t j = 0; j < values.size(); ++j)
      most.push_back(bends(numbers[first + j]) ? kMostBentKnots : kMostKnots);
    auto knots = choose_knots(team_, sample_.peers(), std::move(values), most);
    for (std::size_t j = 0; j < knots.size(); ++j)
      curved[numbers[first + j]].curves.knots = std::move(knots[j]);
  }
  encoding_ = with_curves(plain, curved);
}

void Residuals::read_places() {
  const Design design(encoding_, sample_);
  std::vector<float*> columns;
  for (int c = 0; c < count_of(encoding_.columns); ++c)
    columns.push_back((places_[{c, 0}] = Buffer<float>(drawn_.size())).data());
  PerWorker<Reader<float>> readers(team_);
  each_block(team_, divide_up(drawn_.size(), kBlockRows), kBlocksPerTask,
             [&](std::size_t b, int worker) {
               const RowList block = block_of(b, drawn_.size());
               const simd::Rows<float> x =
                   design.read({0, block.count, &drawn_[block.first]}, nullptr, readers[worker]);
               for (std::size_t c = 0; c < columns.size(); ++c) {
                 for (int r = 0; r < x.count; ++r)
                   columns[c][block.first + r] = x.dense[r * x.stride + c];
               }
             });
}

const Buffer<float>& Residuals::places(const Axis& axis) {
  const auto [known, added] = places_.try_emplace({axis.column(), count_of(axis.kept())});
  if (added) {
    const Buffer<float>& whole = places_[{axis.column(), 0}];
    known->second.resize(whole.size());
    each_range(team_, whole.size(),
               [&, out = known->second.data()](std::size_t first, std::size_t end) {
                 for (std::size_t i = first; i < end; ++i)
                   out[i] = static_cast<float>(axis.place(whole[i]));
               });
  }
  return known->second;
}

Axis Residuals::axis(int column, int most) {
  const ColumnTransform& transform = encoding_.columns[column];
  std::vector<double>& shares = shares_[column];
  if (shares.empty()) {
    const float* place = places_[{column, 0}].data();
    const int slots = transform.slots();
    shares = sum_ranges(team_, drawn_.size(), slots, [&](auto first, auto end, double* sums) {
      for (std::size_t i = first; i < end; ++i) {
        const TablePlace at(place[i], slots);
        sums[at.slot] += weights_[i] * (1 - at.share), sums[at.slot + 1] += weights_[i] * at.share;
      }
    });
    sample_.peers().sum(shares);
    for (double& share : shares) share /= rows_;
  }
  const int count = transform.text ? transform.categories() : count_of(transform.curves->knots);
  std::vector<std::uint32_t> kept;
  if (count > most && transform.text) {
    for (int k = 0; k < count; ++k) {
      if (!transform.pooled || k != count_of(transform.levels)) kept.push_back(k);
    }
    // Rounded, so that the order of sums does not break a tie.
    const auto rows_of = [&](int k) { return std::round(shares[k] * rows_); };
    std::stable_sort(kept.begin(), kept.end(),
                     [&](int a, int b) { return rows_of(a) > rows_of(b); });
    kept.resize(most - 1);
    std::sort(kept.begin(), kept.end());
  } else if (count > most) {
    for (int k = 0; k < most; ++k) kept.push_back((k * (count - 1) + (most - 1) / 2) / (most - 1));
  }
  Axis axis(column, transform, std::move(kept));
  axis.shares.assign(axis.slots(), 0.0);
  for (int k = 0; k < count_of(shares); ++k) {
    const TablePlace at(axis.place(k), axis.slots());
    axis.shares[at.slot] += (1 - at.share) * shares[k],
        axis.shares[at.slot + 1] += at.share * shares[k];
  }
  return axis;
}

}  // namespace dualfit::detail
