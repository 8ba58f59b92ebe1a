// Rows that no measure tells apart form a cell. Every set of rows is then a list of cells, and all
// that follows can be planned without another look at the rows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "data/units.hpp"

namespace dualfit::detail {

/// Training is strict: a level that no row has, or an implausible grouping, is a mistake. Other
/// rows are taken as they come.
enum class Purpose { training, evaluation };

struct Grouping {
  std::vector<std::string> levels;  ///< sorted, as literals
  std::vector<int> codes;           ///< of each cell; -1 is missing
};

struct Cells {
  std::vector<double> weights;
  std::vector<std::size_t> rows;
  std::vector<int> labels;  ///< the class; 0 for a regressor; -1 for unlabelled rows
  std::map<std::string, Grouping> groupings;  ///< by column
  std::map<std::string, std::vector<int>>
      conditions;                       ///< by text: the cells that meet it, in order
  std::vector<std::string> sensitive;   ///< what a missing `by` stands for
  std::vector<std::string> references;  ///< the columns that churn compares with
};

struct Partition {
  Cells cells;
  Buffer<int> cell_of;                          ///< by position
  std::vector<std::vector<double>> references;  ///< the class in each of `cells.references`
  std::size_t units = 0;                        ///< 0 if each row stands alone
  std::vector<Sharing> sharings;
};

Partition partition_rows(const Sample& sample, const Task& task,
                         const std::vector<const Measure*>& measures, Purpose purpose);

/// The index of a user's label, or -1.
int find_class(const Task& task, const Value& label);
/// `argument` names where the unknown label came from.
[[noreturn]] void refuse_class(const Task& task, const Value& label, const std::string& argument);

/// Refuses more groups than rows can support.
void check_group_count(const std::vector<std::string>& columns, std::size_t groups,
                       std::size_t rows);

}  // namespace dualfit::detail
