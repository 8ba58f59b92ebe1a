#include "plan/builder.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "plan/kinds.hpp"

namespace dualfit::detail {

void Builder::warn(const std::string& text) { note_once(plan_.warnings, text); }

Maybe Builder::build(const Measure& m, const Among& scope, Entry& entry) {
  entry_ = &entry;
  means_.start_counting(), means_.context = entry.line.name;
  Maybe whole = value(m, scope);
  entry.line.rows = entry.kind == Entry::Kind::function
                        ? std::accumulate(cells_.rows.begin(), cells_.rows.end(), std::size_t{0})
                        : means_.fewest_rows();
  return whole;
}

Among Builder::narrow(const Measure& m, const Among& scope) const {
  const CellList group = means_.select(m, scope.group);
  const bool copied = !m.groups.empty() && !kind_is(m, Kind::compares);
  return {copied ? group : means_.select(m, scope.rows), group};
}

Maybe Builder::value(const Measure& m, const Among& outer) {
  const Among scope = narrow(m, outer);
  const Kind* const kind = find_kind(m);
  if (!kind && m.name != "sum") {
    const std::optional<Form> form = means_.mean(m, scope.rows);
    return form ? Maybe({*form, {}}) : std::nullopt;
  }
  // Two terms of a line may hold one measure, on different rows.
  const std::size_t outside = means_.context.size();
  if (means_.names) means_.context += " " + dualfit::to_string(m);
  Maybe whole = kind ? kind->build(*this, m, scope) : sum(m, scope);
  means_.context.resize(outside);
  return whole;
}

Maybe Builder::sum(const Measure& m, const Among& scope) {
  Expression total{{m.number, {}, {}}, {}};
  for (std::size_t i = 0; i < m.operands.size(); ++i) {
    const Maybe term = value(m.operands[i], scope);
    if (!term) return {};
    total.add(*term, m.weights[i]);
  }
  return total;
}

std::vector<Expression> Builder::by_group(const Measure& m, const Measure& inner,
                                          const Among& scope) {
  std::vector<Expression> values;
  const std::string outside = means_.context;
  for (const Group& group : split(m.groups.empty() ? cells_.sensitive : m.groups, scope.rows)) {
    means_.context = outside + " " + group.name;
    if (Maybe one = value(inner, {group.cells, group.cells})) {
      values.push_back(std::move(*one));
      entry_->compared.push_back(group.name);
    } else {
      note_once(entry_->left_out, group.name);
    }
  }
  means_.context = outside;
  return values;
}

std::vector<Builder::Group> Builder::split(const std::vector<std::string>& by,
                                           const CellList& rows) {
  std::map<std::vector<int>, CellList> found;
  std::size_t missing = 0, total = 0;
  for (int cell : rows) {
    std::vector<int> codes;
    for (const std::string& column : by) codes.push_back(cells_.groupings.at(column).codes[cell]);
    if (std::count(codes.begin(), codes.end(), -1) > 0) {
      missing += cells_.rows[cell];
    } else {
      found[codes].push_back(cell);
    }
  }
  for (std::size_t count : cells_.rows) total += count;
  if (purpose_ == Purpose::training) check_group_count(by, found.size(), total);
  if (missing > 0) {
    note_once(plan_.notes,
              concat(missing, missing == 1 ? " row has" : " rows have", " no group under ",
                     some_of(by), ": such rows count in the objective, and in no group."));
  }
  std::vector<Group> groups;
  for (auto& [codes, members] : found) {
    std::vector<std::string> parts;
    for (std::size_t j = 0; j < by.size(); ++j)
      parts.push_back(by[j] + "=" + cells_.groupings.at(by[j]).levels[codes[j]]);
    groups.push_back({join(parts), std::move(members)});
  }
  return groups;
}

}  // namespace dualfit::detail
