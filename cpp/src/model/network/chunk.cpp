#include "model/network/chunk.hpp"

namespace dualfit::detail {

template <class T>
void Chunk<T>::load(const Design& design, const std::vector<View>& views, RowList given) {
  rows = given;
  design.arrange(list, rows.count);
  x = design.read(rows, nullptr, reader);
  const int count = rows.count, most = count * count_of(views);
  instance.resize(count + most);
  instances = count;
  if (views.empty()) return;

  if (own_views.empty()) own_views = views;
  std::size_t room = 1;
  for (const View& view : views) room += view.most_changes(x);
  parent.resize(most + 1);
  changes.start.resize(most + 2), changes.index.resize(room), changes.value.resize(room);
  std::int32_t* const start = changes.start.data();
  int branches = 0, entries = start[0] = 0;
  // Whether a view differs from its row is a coin toss, so nothing here branches on it.
  for (int r = 0; r < count; ++r) {
    branch_from[r] = branches;
    std::int32_t* own = &instance[r];
    for (View& view : own_views) {
      const bool stays = view.step != 0 && !view.move_from(design.number(view.column, rows[r]));
      const int found =
          stays ? 0 : view.write_change(x, r, &changes.index[entries], &changes.value[entries]);
      const int differs = found > 0;
      start[branches + 1] = entries += found, parent[branches] = r;
      *(own += count) = r + differs * (count + branches - r);
      branches += differs;
    }
  }
  branch_from[count] = branches;
  instances += branches;
}

template struct Chunk<float>;
template struct Chunk<double>;

RowList Upcoming::take(const Batch& batch, int chunk, std::size_t* list) {
  Slot& slot = slots_[chunk];
  const int offset = chunk * kChunkRows, count = std::min(kChunkRows, batch.count - offset);
  const std::size_t first = batch.first + offset, size = batch.order.size();
  if (slot.seed == batch.order.key() && slot.first == first && slot.count >= count) {
    std::copy_n(slot.list, count, list);
  } else {
    batch.order.list(first, count, list);
  }
  slot.seed = batch.order.key(), slot.first = std::min(first + batch.count, size);
  slot.count = static_cast<int>(std::min<std::size_t>(count, size - slot.first));
  batch.order.list(slot.first, slot.count, slot.list);
  return {0, count, list};
}

void Upcoming::fetch(const Design& design, int chunk, int part, int parts) const {
  const Slot& slot = slots_[chunk];
  const int first = slot.count * part / parts, end = slot.count * (part + 1) / parts;
  design.prefetch({0, end - first, slot.list + first});
}

}  // namespace dualfit::detail
