#include "data/design.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "base/ranges.hpp"
#include "base/text.hpp"

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kUnseenExamples = 100;
constexpr double kRememberedBytes = 256 << 20;
/// Rows that need nothing but scaling are as quick to redo as to fetch, once they outgrow the
/// cache.
constexpr double kRememberedPlainBytes = 8 << 20;

/// Copies whole groups of kPad, past `count` if need be, which spares a mispredicted branch a row.
template <class T>
void copy_groups(const T* from, int count, T* to) {
  int first = 0;
  do {
    std::memcpy(to + first, from + first, simd::kPad * sizeof(T));
    asm("" : "+r"(first));  // or the loop becomes a call, which costs more than the copy
  } while ((first += simd::kPad) < count);
}

void prefetch_bytes(const void* from, std::size_t bytes) {
  constexpr std::size_t kLine = 64, kMost = 1024;
  const char* const first = static_cast<const char*>(from);
  for (std::size_t i = 0; i < std::min(bytes, kMost); i += kLine)
    __builtin_prefetch(first + i, 0, 2);
  __builtin_prefetch(first + bytes - 1, 0, 2);
}

}  // namespace

Design::Design(const Encoding& encoding, const Sample& sample)
    : encoding_(encoding), sample_(sample), runs_(encoding.columns.size()) {
  const Table& table = sample.table();
  const ColumnIndex index(table);
  row_length_ = encoding.layout.stride;
  if (table.matrix) {
    from_matrix_.assign(table.matrix->width, -1);
    const auto entries = table.matrix->starts[table.rows] - table.matrix->starts[0];
    row_length_ += static_cast<double>(entries) / std::max(static_cast<double>(table.rows), 1.0);
  }
  for (int c = 0; c < count_of(encoding.columns); ++c) {
    sources_.push_back(index.find(encoding.columns[c].name, "the model uses"));
    encoding.columns[c].text ? bind_text(c) : bind_numbers(c);
  }
  row_length_ += static_cast<double>(singles_.size()) / 2;
  std::vector<double> blank(encoding.layout.stride, 0.0);
  for (const ColumnTransform& column : encoding.columns) {
    if (column.text) continue;
    column.encode(0, [&](int feature, double value) {
      if (const int at = encoding.layout.positions[feature]; at < count_of(blank))
        blank[at] = value;
    });
  }
  blank[encoding.layout.constant] = encoding.constant;
  blank_ = {{blank.begin(), blank.end()}, blank};
  for (std::size_t s = 0; s < stretches_.size(); ++s) {
    if (stretches_[s].position == blank_from_) blank_from_ += runs_.all()[s].length;
  }
  blank_from_ -= blank_from_ % simd::kPad;
}

void Design::bind_text(int c) {
  const ColumnTransform& column = encoding_.columns[c];
  const Column& source = sample_.table().columns[sources_[c]];
  Single& single = singles_.emplace_back();
  single.column = c;
  LevelIndex index(column);
  single.categories = {index.missing()};
  for (const std::string& level : source.levels) single.categories.push_back(index.find(level));
  if (source.kind != Column::Kind::text) single.by_number.emplace(std::move(index)).prepare();
}

void Design::bind_numbers(int c) {
  const ColumnTransform& column = encoding_.columns[c];
  const Table& table = sample_.table();
  const Column& source = table.columns[sources_[c]];
  const int position = encoding_.layout.positions[column.first];
  if (source.kind == Column::Kind::text)
    fail("Column ", quote(column.name), " held numbers in training, but is text here.");
  if (source.kind == Column::Kind::sparse) {
    from_matrix_[sources_[c]] = c;
  } else if (position >= encoding_.layout.stride || column.missing_feature || column.curves) {
    singles_.push_back({c, {}, {}});
  } else {
    const bool follows =
        !stretches_.empty() && stretches_.back().column + runs_.all().back().length == c;
    if (runs_.add(source, follows, column.center, column.factor))
      stretches_.push_back({c, position});
  }
}

inline int Design::category_of(const Single& single, std::size_t row) const {
  const std::size_t j = sources_[single.column];
  if (single.by_number) return single.by_number->find(number_at(sample_.table(), j, row));
  return single.categories[std::max(sample_.table().columns[j].codes[row] + 1, 0)];
}

std::vector<std::string> Design::unseen_levels() const {
  std::vector<std::string> warnings;
  const Table& table = sample_.table();
  for (const Single& single : singles_) {
    const ColumnTransform& column = encoding_.columns[single.column];
    if (!column.text) continue;
    const std::size_t j = sources_[single.column];
    const Column& source = table.columns[j];
    std::set<std::string> examples;
    std::size_t count = 0;
    const auto add_rows = [&](std::size_t first, std::size_t end, double* sum) {
      std::size_t unseen = 0;
      for (std::size_t i = first; i < end; ++i) unseen += category_of(single, sample_.row(i)) < 0;
      *sum = static_cast<double>(unseen);
    };
    sample_.with_team([&](Team& team) {
      count = static_cast<std::size_t>(sum_ranges(team, sample_.size(), 1, add_rows)[0]);
    });
    for (std::size_t i = 0, found = 0; found < count; ++i) {
      const std::size_t row = sample_.row(i);
      const int category = category_of(single, row);
      if (category >= 0 || (++found > kUnseenExamples && category == LevelIndex::kUnseen)) continue;
      const bool text = source.kind == Column::Kind::text;
      const bool missing = text ? source.codes[row] < 0 : std::isnan(number_at(table, j, row));
      const std::string value = missing ? "(missing)"
                                : text  ? source.levels[source.codes[row]]
                                        : number_text(number_at(table, j, row));
      if (category != LevelIndex::kUnseen) refuse_level(column, quote(value), category, row);
      examples.insert(value);
    }
    const std::vector<std::string> own(examples.begin(), examples.end());
    for (const auto& [theirs, rows] : sample_.peers().gather(own, std::exchange(count, 0)))
      examples.insert(theirs.begin(), theirs.end()), count += rows;
    if (count == 0) continue;
    warnings.push_back(concat(
        "Column ", quote(source.name), " has levels that training never saw (",
        some_of({examples.begin(), examples.end()}), ") in ", count, count == 1 ? " row" : " rows",
        ". They are ", column.shares.empty() ? "encoded as all zeros." : "scored as its average."));
  }
  return warnings;
}

/// Takes raw values in any order of rows, and in column order within a row.
template <class T>
class Design::Writer {
 public:
  Writer(const Encoding& encoding, const Sample& sample, Reader<T>& reader)
      : encoding_(encoding), sample_(sample), reader_(reader) {
    reader.entries.clear();
  }

  void put(int r, int feature, T value) {
    const int position = encoding_.layout.positions[feature];
    if (position < reader_.plain.stride) {
      reader_.plain.row(r)[position] = value;
    } else if (value != 0) {
      reader_.entries.push_back({r, position, value});
    }
  }

  void put_number(int r, const ColumnTransform& column, double raw) {
    column.encode(raw, [&](int feature, double value) {
      if (!std::isfinite(static_cast<T>(value))) refuse(column.name, reader_.rows[r], raw);
      put(r, feature, static_cast<T>(value));
    });
  }

  /// Sorts the sparse entries into their rows, by counting.
  void finish() {
    Block<T>& block = reader_.plain;
    if (reader_.entries.empty()) return;
    for (const auto& entry : reader_.entries) ++block.start[entry.row];
    for (int r = 0; r < block.count; ++r) block.start[r + 1] += block.start[r];

    block.index.resize(reader_.entries.size());
    block.value.resize(reader_.entries.size());
    for (auto entry = reader_.entries.rbegin(); entry != reader_.entries.rend(); ++entry) {
      const std::int32_t place = --block.start[entry->row];
      block.index[place] = entry->position;
      block.value[place] = entry->value;
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& column, std::size_t row, double raw) const {
    const std::size_t more = sample_.size() - sample_.labeled(),
                      first = sample_.table().rows - more;
    if (sample_.labeled() == 0 || row < first) refuse_number(column, row, raw);
    fail("X_unlabeled has ", raw, " in ", RowAt{row, first}, " of column ", ColumnAt{column},
         ". Replace it, or drop the row.");
  }

  const Encoding& encoding_;
  const Sample& sample_;
  Reader<T>& reader_;
};

template <class T>
void Design::start_block(RowList list, Reader<T>& reader) const {
  Block<T>& block = reader.plain;
  block.reset(list.count, encoding_.layout.stride);
  reader.rows.resize(list.count);
  std::size_t* const rows = reader.rows.data();
  for (int r = 0; r < list.count; ++r) rows[r] = sample_.row(list[r]);
  const T* const blank = std::get<std::vector<T>>(blank_).data() + blank_from_;
  T* to = block.row(0) + blank_from_;
  for (int r = 0, stride = block.stride, length = stride - blank_from_; r < list.count; ++r)
    copy_groups(blank, length, to + r * stride);
}

template <class T>
void Design::write_curves(const Single& single, Reader<T>& reader, Writer<T>& writer) const {
  const ColumnTransform& column = encoding_.columns[single.column];
  const Column& source = sample_.table().columns[sources_[single.column]];
  const int count = reader.plain.count, slots = column.slots();
  double places[kBlockRows];
  for (int r = 0; column.text && r < count; ++r)
    places[r] = column.level_place(category_of(single, reader.rows[r]));
  for (int r = 0; !column.text && r < count; ++r) {
    const double raw = source.values[static_cast<std::ptrdiff_t>(reader.rows[r]) * source.stride];
    if (std::isnan(places[r] = column.place(raw))) writer.put_number(r, column, raw);  // refuses
  }
  T* const out = reader.plain.row(0) + encoding_.layout.positions[column.first];
  for (int r = 0, stride = reader.plain.stride; r < count; ++r)
    column.curves->write(places[r], slots, out + r * stride);
}

template <class T>
void Design::encode(RowList list, Reader<T>& reader) const {
  start_block(list, reader);
  const Table& table = sample_.table();
  Block<T>& block = reader.plain;
  const std::size_t* const rows = reader.rows.data();
  Writer<T> writer(encoding_, sample_, reader);
  for (std::size_t s = 0; s < stretches_.size(); ++s) {
    const Stretch& stretch = stretches_[s];
    const simd::Run& run = runs_.all()[s];
    T* const place = block.row(0) + stretch.position;
    if (simd::kernels_of<T>().gather(run, rows, list.count, place, block.stride)) continue;
    for (int r = 0; r < list.count; ++r) {
      for (int c = stretch.column; c < stretch.column + run.length; ++c) {
        writer.put_number(r, encoding_.columns[c], number_at(table, sources_[c], rows[r]));
      }
    }
  }
  for (int r = 0; table.matrix && r < list.count; ++r) {
    const SparseRows& matrix = *table.matrix;
    for (auto e = matrix.starts[rows[r]], end = matrix.starts[rows[r] + 1]; e < end; ++e) {
      const int c = from_matrix_[matrix.columns[e]];
      if (c >= 0) writer.put_number(r, encoding_.columns[c], matrix.values[e]);
    }
  }
  for (const Single& single : singles_) {
    const ColumnTransform& column = encoding_.columns[single.column];
    const Column& source = table.columns[sources_[single.column]];
    if (column.curves) {
      write_curves(single, reader, writer);
      continue;
    }
    if (column.text) {
      for (int r = 0; r < list.count; ++r) {
        column.encode_level(category_of(single, rows[r]), [&](int feature, double value) {
          writer.put(r, feature, static_cast<T>(value));
        });
      }
      continue;
    }
    const Reals values = source.values;
    const std::ptrdiff_t stride = source.stride;
    for (int r = 0; r < list.count; ++r) {
      const double raw = values[static_cast<std::ptrdiff_t>(rows[r]) * stride];
      if (raw != 0) writer.put_number(r, column, raw);
    }
  }
  writer.finish();
}

template <class T>
void Design::remember_as(Team& team) {
  const std::vector<simd::Run>& runs = runs_.all();
  const bool plain = singles_.empty() && from_matrix_.empty() && runs.size() <= 4 &&
                     std::all_of(runs.begin(), runs.end(), [](auto& run) { return run.packed; });
  const double bytes = (2 + sizeof(T)) * row_length_ * static_cast<double>(sample_.size());
  if (bytes > (plain ? kRememberedPlainBytes : kRememberedBytes)) return;
  // One piece of memory, on huge pages, so that scattered reads do not also miss the page table.
  Block<T> all;
  all.reset(static_cast<int>(sample_.size()), encoding_.layout.stride);
  std::vector<Block<T>> blocks(divide_up(sample_.size(), kBlockRows));
  PerWorker<Reader<T>> readers(team);
  team.run(blocks.size(), [&](std::size_t b, int worker) {
    team.poll(worker);
    const RowList rows = block_of(b, sample_.size());
    encode(rows, readers[worker]);
    const Block<T>& block = readers[worker].plain;
    std::copy(block.dense.begin(), block.dense.end(), all.row(static_cast<int>(rows.first)));
    blocks[b] = {block.count, 0, {}, block.start, block.index, block.value};
  });
  std::vector<std::int32_t> firsts = {0};
  for (const Block<T>& block : blocks) firsts.push_back(firsts.back() + count_of(block.index));
  all.index.assign(firsts.back() + simd::kPad, 0);  // the spare ones are for copy_groups
  all.value.assign(all.index.size(), T(0));
  team.run(blocks.size(), [&](std::size_t b, int) {
    const Block<T>& block = blocks[b];
    for (int r = 1; r <= block.count; ++r)
      all.start[b * kBlockRows + r] = firsts[b] + block.start[r];
    std::copy_n(block.index.data(), block.index.size(), &all.index[firsts[b]]);
    std::copy_n(block.value.data(), block.value.size(), &all.value[firsts[b]]);
  });
  std::get<Block<T>>(remembered_) = std::move(all);
}

void Design::remember(Team& team, bool single_precision) {
  single_precision ? remember_as<float>(team) : remember_as<double>(team);
}

template <class T>
simd::Rows<T> Design::recall(RowList list, Reader<T>& reader) const {
  const simd::Rows<T> all = std::get<Block<T>>(remembered_).rows();
  const simd::Sparse<T>& sparse = all.sparse;
  const auto dense = [&](int r) { return all.dense + list[r] * all.stride; };
  if (!list.list)
    return {
        list.count, all.stride, dense(0), {sparse.start + list.first, sparse.index, sparse.value}};
  Block<T>& block = reader.plain;
  block.reset(list.count, all.stride);
  for (int r = 0; r < list.count; ++r) {
    block.start[r + 1] = block.start[r] + sparse.start[list[r] + 1] - sparse.start[list[r]];
  }
  block.index.resize(block.start[list.count] + simd::kPad);
  block.value.resize(block.index.size());
  for (int r = 0; r < list.count; ++r) {
    const std::int32_t first = sparse.start[list[r]], at = block.start[r];
    copy_groups(dense(r), all.stride, block.row(r));
    copy_groups(sparse.index + first, block.start[r + 1] - at, &block.index[at]);
    copy_groups(sparse.value + first, block.start[r + 1] - at, &block.value[at]);
  }
  return block.rows();
}

void Design::prefetch(RowList list) const {
  const simd::Rows<float> all = std::get<Block<float>>(remembered_).rows();
  for (int r = 0; r < list.count; ++r) {
    sample_.prefetch(list[r]);
    if (all.count > 0) {
      __builtin_prefetch(all.dense + list[r] * all.stride, 0, 2);
      const std::int32_t first = all.sparse.start[list[r]];
      prefetch_bytes(all.sparse.index + first, 4 * simd::kPad);
      prefetch_bytes(all.sparse.value + first, 4 * simd::kPad);
    } else if (stretches_.size() == 1 && runs_.all()[0].packed) {
      const simd::Run& run = runs_.all()[0];
      const std::ptrdiff_t size = run.single ? 4 : 8, row = sample_.row(list[r]);
      prefetch_bytes(static_cast<const char*>(run.columns[0]) + row * run.row_stride * size,
                     run.length * size);
    }
  }
}

void Design::arrange(std::size_t* positions, int count) const {
  const Block<float>& all = std::get<Block<float>>(remembered_);
  if (all.count == 0 || encoding_.layout.width == encoding_.layout.stride) return;
  constexpr int kLongest = 31;
  int lengths[kBlockRows], places[kLongest + 2] = {};
  std::size_t given[kBlockRows];
  for (int r = 0; r < count; ++r) {
    given[r] = positions[r];
    const std::int32_t* start = &all.start[given[r]];
    lengths[r] = std::min(start[1] - start[0], kLongest);
  }
  for (int r = 0; r < count; ++r) ++places[lengths[r] + 1];
  std::partial_sum(std::begin(places), std::end(places), places);
  for (int r = 0; r < count; ++r) positions[places[lengths[r]]++] = given[r];
}

template <class T>
simd::Rows<T> Design::read(RowList list, const View* view, Reader<T>& reader) const {
  const bool known = std::get<Block<T>>(remembered_).count > 0;
  if (!known) encode(list, reader);
  const simd::Rows<T> plain = known ? recall(list, reader) : reader.plain.rows();
  if (!view) return plain;
  double raw[kBlockRows];
  for (int r = 0; view->step != 0 && r < list.count; ++r) raw[r] = number(view->column, list[r]);
  view->apply(plain, raw, reader.replaced);
  return reader.replaced.rows();
}

simd::Rows<double> Design::score(RowList list, const double* head, Reader<double>& reader,
                                 double* scores) const {
  const simd::Kernels& kernels = simd::kernels();
  if (stretches_.size() == 1 && singles_.empty() && from_matrix_.empty() &&
      std::get<Block<double>>(remembered_).count == 0) {
    start_block(list, reader);
    Block<double>& block = reader.plain;
    if (kernels.gather_and_score(runs_.all()[0], reader.rows.data(), list.count, block.row(0),
                                 block.stride, head, scores))
      return block.rows();
  }
  const simd::Rows<double> x = read(list, nullptr, reader);
  kernels.score(x, head, scores);
  return x;
}

template simd::Rows<float> Design::read(RowList, const View*, Reader<float>&) const;
template simd::Rows<double> Design::read(RowList, const View*, Reader<double>&) const;

}  // namespace dualfit::detail
