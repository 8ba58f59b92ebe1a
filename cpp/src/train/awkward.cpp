#include "train/awkward.hpp"

#include <cmath>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kMostNamed = 3;
/// A cell that is this many ordinary spreads out, or fewer, is the tail of its column.
constexpr double kFarOut = 100;

/// A classifier can ignore a cell that is far on the right side. One on the wrong side forces the
/// weight down until the cell's part of the score is about the logarithm of its size.
bool decides(const Setup& setup, const Snapshot& model, const WildColumn& wild) {
  const double far = std::abs(wild.value - wild.median) / wild.spread;
  if (far <= kFarOut) return false;
  if (setup.specification.task.classes.empty()) return true;
  const Layout& layout = setup.encoding->layout;
  const ColumnTransform& column = setup.encoding->columns[wild.column];
  double weight = 0;
  for (int k = 0; k < setup.outputs(); ++k)
    weight =
        std::max(weight, std::abs(model.theta[k * layout.width + layout.positions[column.first]]));
  return weight * column.factor * wild.spread * far < 3 * std::log(far);
}

}  // namespace

void note_deciding_cells(const Setup& setup, const Snapshot& model, Result& result) {
  const std::vector<WildColumn>& wild = setup.encoding->wild;
  if (wild.empty()) return;
  std::vector<double> deciding;
  for (const WildColumn& one : wild) deciding.push_back(decides(setup, model, one));
  setup.sample.peers().sum(deciding);
  std::vector<std::string> names, cells;
  for (std::size_t i = 0; i < wild.size(); ++i) {
    if (deciding[i] == 0) continue;
    names.push_back(setup.encoding->columns[wild[i].column].name);
    if (cells.size() < kMostNamed)
      cells.push_back(
          concat("column ", quote(names.back()), " has ", wild[i].value, " in row ", wild[i].row));
  }
  if (names.empty()) return;
  const std::string what = concat("Cells far from the rest decide the weight of ", some_of(names));
  const char* remedy =
      ". If they are codes or errors, mark them as missing; if not, take a logarithm or use "
      "Additive.";
  if (!setup.sample.peers().alone()) return result.warnings.push_back(what + remedy);
  result.notes.push_back(what + ".");
  result.cautions.push_back(concat(what, ": ", join(cells, "; "), remedy));
}

void note_obstacles(const Setup& setup, const std::vector<int>& collinear, Result& result) {
  if (result.status == Status::optimal || result.status == Status::infeasible) return;
  const Encoding& encoding = *setup.encoding;
  std::vector<std::string> alike, wild, causes;
  for (const ColumnTransform& column : encoding.columns) {
    const auto involved = [&](int f) {
      return std::binary_search(collinear.begin(), collinear.end(), encoding.layout.positions[f]);
    };
    for (int f = column.first; f < column.first + column.features(); ++f) {
      if (involved(f) && (alike.empty() || alike.back() != column.name))
        alike.push_back(column.name);
    }
  }
  for (const WildColumn& one : encoding.wild) wild.push_back(encoding.columns[one.column].name);
  if (!alike.empty())
    causes.push_back(
        concat("The columns ", some_of(alike),
               " are nearly collinear: replace one by its difference from the others."));
  if (!wild.empty())
    causes.push_back(concat("Some cells of ", some_of(wild),
                            " are far from the rest: mark them as missing, or take a logarithm."));
  if (!causes.empty())
    result.notes.push_back("Rounding leaves no room for a proof. " + join(causes, " "));
}

}  // namespace dualfit::detail
