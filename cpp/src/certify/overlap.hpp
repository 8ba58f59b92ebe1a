// Recognises training rows in bulk, from a sketch that says next to nothing about any one of them.
#pragma once

#include "base/team.hpp"
#include "data/sample.hpp"
#include "data/training_facts.hpp"
#include "dualfit/error.hpp"

namespace dualfit::detail {

class TrainingRows : public Error {
 public:
  using Error::Error;
};

/// Of all the rows, as far as some of `columns` tell them apart.
RowSketch sketch_rows(Team& team, const Sample& sample, const std::vector<std::size_t>& columns);

/// Lets the sketch know this part of its rows as a whole, however small.
void add_digest(Team& team, const Sample& part, RowSketch& sketch);

/// Refuses the training table, and rows that hold more of its rows than chance would give.
/// Returns whether it would have refused these, had they all been training rows.
bool refuse_training_rows(Team& team, const RowSketch& sketch, const Sample& sample);

/// Whether more of the unlabelled rows equal labelled ones in `columns` than chance would give.
bool repeats_labelled_rows(Team& team, const Sample& sample,
                           const std::vector<std::size_t>& columns);

/// `finding` says what was recognised.
[[noreturn]] void refuse_overlap(const std::string& finding);

}  // namespace dualfit::detail
