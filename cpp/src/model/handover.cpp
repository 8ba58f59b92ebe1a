#include "dualfit/handover.hpp"

#include <cstring>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/conform.hpp"
#include "model/contributions.hpp"
#include "model/profile.hpp"
#include "model/record.hpp"

namespace dualfit {

using namespace detail;

namespace {

constexpr std::size_t kBlocksPerTask = 8;
/// A shortfall carries its column's number in these last bits, so that ranking needs no branch.
constexpr std::uint64_t kColumnBits = (1 << 16) - 1;
/// A smaller shortfall is rounding.
constexpr double kLeastShortfall = 1e-9;

/// A table, bound to a model.
struct Scored {
  Scored(const Model& whole, const Table& table, const Resources& given)
      : model(ModelAccess::predictor(whole)),
        resources(given),
        sample(conform({table}, *model.encoding, ModelAccess::record(whole).forms).table,
               resources.threads),
        design(*model.encoding, sample) {}

  /// Calls body(rows, workspace) for each block, and returns the warnings.
  template <class Body>
  std::vector<std::string> each(const Body& body) const {
    Team::open(resources, 2 * model.work(design), [&](Team& team) {
      PerWorker<Contributions::Workspace> workspaces(team);
      each_block(
          team, divide_up(sample.size(), kBlockRows), kBlocksPerTask,
          [&](std::size_t b, int worker) { body(block_of(b, sample.size()), workspaces[worker]); });
    });
    return design.unseen_levels();
  }

  const Predictor& model;
  const Resources& resources;
  Sample sample;
  Design design;
};

template <class To, class From>
To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace

Terms terms_of(const Model& model) {
  const Predictor& predictor = ModelAccess::predictor(model);
  const TermMap map = terms_or_refuse(predictor);
  const Layout& layout = predictor.features->layout();
  Terms terms;
  for (const std::vector<int>& columns : map.columns) {
    terms.columns.emplace_back();
    for (int c : columns) terms.columns.back().push_back(predictor.encoding->columns[c].name);
  }
  for (std::size_t first = 0; first < predictor.heads.size(); first += layout.width) {
    const double* head = &predictor.heads[first];
    double& intercept =
        terms.intercepts.emplace_back(head[layout.constant] * predictor.features->constant());
    for (int at = 0; at < layout.constant; ++at) intercept += head[at] * map.origin[at];
  }
  return terms;
}

std::vector<std::string> explain(const Model& model, const Table& table, double* out,
                                 const Resources& resources) {
  const Scored bound(model, table, resources);
  const Contributions contributions(bound.model, bound.design);
  if (!out && table.rows > 0) fail("There is nowhere to write the contributions.");
  const std::size_t terms = contributions.terms(), outputs = model.outputs();
  return bound.each([&](RowList rows, Contributions::Workspace& workspace) {
    const double* values = contributions.by_term(rows, workspace);
    for (std::size_t run = 0; run < outputs * terms; ++run) {
      for (int r = 0; r < rows.count; ++r)
        out[(rows[r] * terms + run % terms) * outputs + run / terms] = *values++;
    }
  });
}

std::vector<std::string> reasons(const Model& model, const Table& table, int top, std::int32_t* out,
                                 int wanted, const Resources& resources) {
  const Scored bound(model, table, resources);
  const Contributions contributions(bound.model, bound.design);
  const std::size_t columns = bound.model.encoding->columns.size();
  if (model.task().classes.size() != 2)
    fail("Reasons are for a decision between two classes. For this model, use explain.");
  if (top < 1) fail("top must be at least 1, got ", top, ".");
  const double sign = wanted < 0 ? favoured(model.task()) : 2 * wanted - 1;
  const Profile& profile = profile_or_refuse(bound.model);
  const std::vector<double>& reference =
      sign == favoured(model.task()) ? profile.reference : profile.other_reference;
  if (reference.size() != columns || columns > kColumnBits)
    fail("This model has too many columns for reasons. Use explain.");
  if (wanted > 1) fail("wanted must be the index of a class, got ", wanted, ".");
  if (!out && table.rows > 0) fail("There is nowhere to write the reasons.");
  return bound.each([&](RowList rows, Contributions::Workspace& workspace) {
    const int n = rows.count;
    const double* values = contributions.by_column(rows, workspace);
    Buffer<double>& ranked = workspace.features.scratch;  // a run for each rank
    ranked.assign(static_cast<std::size_t>(top) * n, 0.0);
    double next[kBlockRows];
    for (std::size_t c = 0; c < columns; ++c, values += n) {
      for (int r = 0; r < n; ++r) {
        const auto shortfall = bits_as<std::uint64_t>(sign * (reference[c] - values[r]));
        next[r] = bits_as<double>((shortfall | kColumnBits) - c);
      }
      for (std::size_t rank = 0; rank < std::min<std::size_t>(top, c + 1); ++rank) {
        double* __restrict const held = &ranked[rank * n];
        for (int r = 0; r < n; ++r) {
          const double a = held[r], b = next[r];
          held[r] = a > b ? a : b, next[r] = a < b ? a : b;
        }
      }
    }
    for (int r = 0; r < n; ++r) {
      for (std::ptrdiff_t rank = 0; rank < top; ++rank) {
        const double shortfall = ranked[rank * n + r];
        const auto column =
            static_cast<std::int32_t>(~bits_as<std::uint64_t>(shortfall) & kColumnBits);
        out[rows[r] * top + rank] =
            column | -static_cast<std::int32_t>(!(shortfall > kLeastShortfall));
      }
    }
  });
}

Drift drift(const Model& model, const Table& table, const Resources& resources) {
  const Scored bound(model, table, resources);
  Drift found;
  Team::open(resources, bound.model.work(bound.design),
             [&](Team& team) { found = measure_drift(team, bound.model, bound.design); });
  return found;
}

}  // namespace dualfit
