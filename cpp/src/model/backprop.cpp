#include "model/backprop.hpp"

#include <numeric>

#include "simd/dispatch.hpp"

namespace dualfit::detail {

using simd::kPanel;

template <class T>
void Backprop<T>::run(Team& team, const T* weights, const Batch& batch, const Judge& judge,
                      const Sink& sink) {
  used_ = batch.chunks();
  batch_ = &batch;
  if (count_of(chunks_) < used_) chunks_.resize(used_);
  rooms_.resize(team.size());
  team.run(used_, [&](std::size_t c, int) { load(chunks_[c], batch, static_cast<int>(c)); });
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    team.run(shape_.panels(layer) * used_, [&](std::size_t task, int) {
      const int p = static_cast<int>(task) / used_;
      Chunk& chunk = chunks_[task % used_];
      T* scores = layer == shape_.last() ? &chunk.partial_scores[p * share_size(chunk)] : nullptr;
      active(chunk).forward(weights, layer, p, chunk.x, &chunk.branches, scores);
    });
  }
  team.run(used_, [&](std::size_t c, int worker) {
    weigh(chunks_[c], static_cast<int>(c), worker, weights, judge);
  });
  finish_intercepts(sink);
  for (int layer = shape_.last(); layer >= 0; --layer) {
    team.run(shape_.panels(layer), [&](std::size_t p, int worker) {
      // Alone, start from the panel that the forward pass left in the cache.
      const int panel =
          team.size() == 1 ? shape_.panels(layer) - 1 - static_cast<int>(p) : static_cast<int>(p);
      backward(layer, panel, weights, rooms_[worker], sink);
    });
  }
  // These weights could not change while the layer below was reading them.
  for (int layer = 1; layer < shape_.layers(); ++layer) {
    team.run(shape_.panels(layer), [&](std::size_t p, int worker) {
      finish_inner(layer, static_cast<int>(p), rooms_[worker], sink);
    });
  }
}

template <class T>
void Backprop<T>::load(Chunk& chunk, const Batch& batch, int c) const {
  chunk.rows = batch.chunk(c, chunk.list);
  design_.arrange(chunk.list, chunk.rows.count);
  chunk.x = design_.read(chunk.rows, nullptr, chunk.reader);
  const int rows = chunk.rows.count;
  Block<T>& changes = chunk.branches.changes;
  changes.reset(rows * count_of(views_), 0);
  chunk.branches.parents.resize(changes.count + 1);
  chunk.instance.resize(rows + changes.count);
  int branches = 0;
  for (int r = 0; r < rows; ++r) {
    chunk.instance[r] = r;
    for (int v = 0; v < count_of(views_); ++v) {
      views_[v].push_change(chunk.x, r, changes);
      changes.close(branches);
      const bool differs = changes.start[branches + 1] > changes.start[branches];
      chunk.instance[(v + 1) * rows + r] = differs ? rows + branches : r;
      chunk.branches.parents[branches] = r - rows;
      branches += differs;
    }
  }
  chunk.instances = rows + branches;
  active(chunk).prepare();
  chunk.partial_scores.resize(shape_.panels(shape_.last()) * share_size(chunk));
  chunk.deltas.resize(shape_.layers());
  for (int layer = 1; layer < shape_.layers(); ++layer) {
    chunk.deltas[layer].resize(chunk.instances * delta_stride(layer));
  }
}

template <class T>
void Backprop<T>::weigh(Chunk& chunk, int c, int worker, const T* weights, const Judge& judge) {
  const int rows = chunk.rows.count, outputs = shape_.outputs(), size = outputs * chunk.instances;
  Room& room = rooms_[worker];
  chunk.slopes.assign(size, T(0));
  T* const sums = chunk.slopes.data();  // holds the outputs until the slopes are known
  for (int p = 0; p < shape_.panels(shape_.last()); ++p) {
    const T* share = &chunk.partial_scores[p * share_size(chunk)];
    for (int i = 0; i < size; ++i) sums[i] += share[i];
  }
  const auto each_score = [&](auto visit) {
    for (int view = 0, i = 0; view <= count_of(views_); ++view) {
      for (int k = 0; k < outputs; ++k) {
        for (int r = 0; r < rows; ++r)
          visit(i++, k, sums[k * chunk.instances + chunk.instance[view * rows + r]]);
      }
    }
  };
  room.scores.resize(chunk.instance.size() * outputs);
  room.slopes.resize(room.scores.size());
  const T* intercepts = weights + shape_.intercepts_at();
  each_score([&](int i, int k, T sum) {
    room.scores[i] = output_.center + output_.scale * static_cast<double>(sum + intercepts[k]);
  });
  judge(c, worker, chunk.rows, room.scores.data(), room.slopes.data());
  std::fill_n(sums, size, T(0));
  each_score([&](int i, int, T& sum) { sum += static_cast<T>(output_.scale * room.slopes[i]); });
  chunk.intercept_gradient.resize(outputs);
  for (int k = 0; k < outputs; ++k) {
    chunk.intercept_gradient[k] =
        std::accumulate(sums + k * chunk.instances, sums + (k + 1) * chunk.instances, T(0));
  }
}

template <class T>
void Backprop<T>::finish_intercepts(const Sink& sink) {
  Buffer<T>& gradient = rooms_[0].head_gradient;
  gradient.resize(shape_.outputs() * kPanel, T(0));
  for (int c = 0; c < used_; ++c) {
    for (int k = 0; k < shape_.outputs(); ++k) gradient[k] += chunks_[c].intercept_gradient[k];
  }
  sink(shape_.layers(), shape_.intercepts_at(), round_up(shape_.outputs(), kPanel), false,
       gradient.data());
}

/// The first layer's deltas are used at once, so they need not outlive the task.
template <class T>
simd::Panel<T> Backprop<T>::delta(Chunk& chunk, int layer, int p, Room& room) const {
  if (layer > 0) return {&chunk.deltas[layer][p * kPanel], delta_stride(layer), chunk.instances};
  // With one output each activation is read once, so its delta can take its place in the cache.
  if (layer == shape_.last() && shape_.outputs() == 1) return active(chunk).panel(layer, p);
  room.delta.resize(chunk.instances * kPanel);
  return {room.delta.data(), kPanel, chunk.instances};
}

template <class T>
void Backprop<T>::backward(int layer, int p, const T* weights, Room& room, const Sink& sink) {
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  const bool last = layer == shape_.last();
  const int units = std::min(kPanel, shape_.units(layer) - p * kPanel), outputs = shape_.outputs();
  const int above = last ? 0 : shape_.units(layer + 1);
  room.head_gradient.resize(outputs * kPanel, T(0));
  if (room.gradient.size() < shape_.panel_size(0)) room.gradient.resize(shape_.panel_size(0), T(0));
  room.transposed.assign(above * kPanel, T(0));
  for (int first = 0; first < above; first += kPanel) {
    const T* from = weights + shape_.weight_at(layer + 1, 1 + p * kPanel, first);
    T* to = &room.transposed[first * kPanel];
    for (int i = 0; i < std::min(kPanel, above - first); ++i) {
      for (int j = 0; j < units; ++j) to[i * kPanel + j] = from[j * kPanel + i];
    }
  }
  for (int c = 0; c < used_; ++c) {
    Chunk& chunk = chunks_[c];
    const simd::Panel<T> a = active(chunk).panel(layer, p), d = delta(chunk, layer, p, room);
    if (last) {
      kernels.head_backward(shape_.activation(), a, weights + shape_.head_at(p), outputs,
                            chunk.slopes.data(), room.head_gradient.data(), d);
    } else {
      kernels.multiply({d.count, kPanel, above, chunk.deltas[layer + 1].data(),
                        delta_stride(layer + 1), 1, room.transposed.data(), kPanel, d.data,
                        d.stride, false});
      kernels.chain(shape_.activation(), a, d);
    }
    if (layer > 0) continue;
    fetch_ahead(p * used_ + c, shape_.panels(0) * used_);
    add_first_layer(chunk, d, room.gradient.data());
  }
  if (layer == 0) finish_panel(0, p, room, sink);
  if (!last) return;
  // A padding unit's sigmoid is a half, which must not start to count.
  for (int k = 0; k < outputs; ++k)
    std::fill_n(room.head_gradient.data() + k * kPanel + units, kPanel - units, T(0));
  sink(shape_.layers(), shape_.head_at(p), outputs * kPanel, true, room.head_gradient.data());
}

/// The next batch's rows are scattered, so they are fetched a few at a time behind the arithmetic.
template <class T>
void Backprop<T>::fetch_ahead(int part, int parts) const {
  const std::size_t next = batch_->first + batch_->count, count = batch_->count;
  const std::size_t end = std::min(next + count * (part + 1) / parts, design_.sample().size());
  std::size_t list[kChunkRows];
  int rows = 0;
  for (std::size_t i = next + count * part / parts; i < end && rows < kChunkRows; ++i)
    list[rows++] = batch_->order(i);
  design_.prefetch({0, rows, list});
}

template <class T>
void Backprop<T>::add_first_layer(Chunk& chunk, simd::Panel<T> d, T* gradient) const {
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  const simd::Rows<T>& x = chunk.x;
  kernels.scatter_sparse(chunk.branches.changes.rows().sparse, chunk.branches.parents.data(),
                         {d.data + x.count * d.stride, d.stride, d.count - x.count}, gradient);
  if (x.sparse.start[x.count] > 0)
    kernels.scatter_sparse(x.sparse, nullptr, {d.data, d.stride, x.count}, gradient);
  kernels.multiply({shape_.bias_row(0) + 1, kPanel, x.count, x.dense, 1, x.stride, d.data, d.stride,
                    gradient, kPanel, true});
}

template <class T>
void Backprop<T>::finish_inner(int layer, int p, Room& room, const Sink& sink) {
  if (room.gradient.size() < shape_.panel_size(layer))
    room.gradient.resize(shape_.panel_size(layer), T(0));
  for (int c = 0; c < used_; ++c) {
    const simd::Panel<T> a = active(chunks_[c]).input(layer), d = delta(chunks_[c], layer, p, room);
    simd::kernels_of<T>().multiply({shape_.inputs(layer), kPanel, a.count, a.data, 1, a.stride,
                                    d.data, d.stride, room.gradient.data(), kPanel, true});
  }
  finish_panel(layer, p, room, sink);
}

template <class T>
void Backprop<T>::finish_panel(int layer, int p, Room& room, const Sink& sink) const {
  const std::size_t place = shape_.panel_at(layer, p), bias = shape_.bias_row(layer) * kPanel,
                    rest = bias + kPanel;
  T* gradient = room.gradient.data();
  sink(layer, place, bias, true, gradient);
  sink(layer, place + bias, kPanel, false, gradient + bias);
  sink(layer, place + rest, shape_.panel_size(layer) - rest, true, gradient + rest);
}

template class Backprop<float>;
template class Backprop<double>;

}  // namespace dualfit::detail
