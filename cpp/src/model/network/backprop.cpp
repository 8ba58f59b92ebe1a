#include "model/network/backprop.hpp"

#include <numeric>

namespace dualfit::detail {

using simd::kPanel;

template <class T>
void Backprop<T>::run(Team& team, const T* weights, const Batch& batch,
                      const ScoreGradient& score_gradient, const Sink& sink) {
  weights_ = weights, sink_ = &sink, used_ = batch.chunks();
  // One thread on one small layer takes a chunk at a time, whose activations then stay in the
  // cache. The sums are made in the same order either way.
  in_waves_ = team.planned() == 1 && shape_.layers() == 1 && shape_.inputs(0) <= 2 * batch.count;
  const int together = in_waves_ ? 1 : used_;
  if (count_of(chunks_) < used_) chunks_.resize(used_);
  if (count_of(traces_) < together) traces_.resize(together);
  workspaces_.resize(team.size());
  intercept_gradients_.resize(used_ * round_up(shape_.outputs(), kPanel));
  upcoming_.reserve(used_);
  for (wave_ = {0, together}; wave_.first < used_; wave_ = {wave_.end, wave_.end + together}) {
    team.run(together, [&](std::size_t i, int) {
      const int c = wave_.first + static_cast<int>(i);
      chunks_[c].load(design_, views_, upcoming_.take(batch, c, chunks_[c].list));
      prepare(c);
    });
    run_wave(team, score_gradient);
  }
  if (sink) finish_intercepts();
}

template <class T>
void Backprop<T>::prepare(int c) {
  Trace& own = trace(c);
  active(c).prepare();
  own.shares.resize(shape_.panels(shape_.last()) * share_size(c));
  own.deltas.resize(shape_.layers());
  for (int layer = 1; layer < shape_.layers(); ++layer)
    own.deltas[layer].resize(chunks_[c].instances * delta_stride(layer));
}

template <class T>
void Backprop<T>::run_wave(Team& team, const ScoreGradient& score_gradient) {
  const int chunks = wave_.end - wave_.first;
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(spans.count() * chunks, [&](std::size_t task, int) {
      const Span span = spans[task / chunks];
      const int c = wave_.first + static_cast<int>(task % chunks);
      T* scores = layer == shape_.last() ? &trace(c).shares[span.first * share_size(c)] : nullptr;
      active(c).forward(weights_, span, chunks_[c].feed(), scores, share_size(c));
    });
  }
  team.run(chunks, [&](std::size_t i, int worker) {
    weigh(wave_.first + static_cast<int>(i), worker, score_gradient);
  });
  if (!*sink_) return;
  for (int layer = shape_.last(); layer >= 0; --layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(spans.count(),
             [&](std::size_t s, int worker) { backward(spans[s], workspaces_[worker]); });
  }
  // These weights could not change while the layer below was reading them.
  for (int layer = 1; layer < shape_.layers(); ++layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(spans.count(),
             [&](std::size_t s, int worker) { add_inner(spans[s], workspaces_[worker]); });
  }
}

template <class T>
void Backprop<T>::weigh(int c, int worker, const ScoreGradient& score_gradient) {
  const Chunk<T>& chunk = chunks_[c];
  const int rows = chunk.rows.count, outputs = shape_.outputs(), size = outputs * chunk.instances;
  Workspace& workspace = workspaces_[worker];
  Trace& own = trace(c);
  own.slopes.assign(size, T(0));
  T* const sums = own.slopes.data();  // holds the outputs until the slopes are known
  for (int p = 0; p < shape_.panels(shape_.last()); ++p) {
    const T* share = &own.shares[p * share_size(c)];
    for (int i = 0; i < size; ++i) sums[i] += share[i];
  }
  const auto each_score = [&](auto visit) {
    for (int view = 0, i = 0; view <= count_of(views_); ++view) {
      const std::int32_t* instance = &chunk.instance[view * rows];
      for (int k = 0; k < outputs; ++k) {
        for (int r = 0; r < rows; ++r)
          visit(i++, k, sums[k * chunk.instances + (view == 0 ? r : instance[r])]);
      }
    }
  };
  workspace.scores.resize(chunk.instance.size() * outputs);
  workspace.slopes.resize(workspace.scores.size());
  const T* intercepts = weights_ + shape_.intercepts_at();
  const OutputScale output = output_;
  double *scores = workspace.scores.data(), *slopes = workspace.slopes.data();
  each_score([=](int i, int k, T sum) {
    scores[i] = output.center + output.scale * static_cast<double>(sum + intercepts[k]);
  });
  score_gradient(c, worker, chunk.rows, scores, slopes);
  std::fill_n(sums, size, T(0));
  each_score([=](int i, int, T& sum) { sum += static_cast<T>(output.scale * slopes[i]); });
  for (int k = 0; k < outputs; ++k) {
    intercept_gradients_[c * round_up(outputs, kPanel) + k] =
        std::accumulate(sums + k * chunk.instances, sums + (k + 1) * chunk.instances, T(0));
  }
}

/// The first layer's deltas are used at once, so they need not outlive the task.
template <class T>
simd::Band<T> Backprop<T>::delta(int c, Span span, Workspace& workspace) {
  const int count = chunks_[c].instances;
  if (span.layer > 0) {
    return {&trace(c).deltas[span.layer][span.first * kPanel], delta_stride(span.layer), kPanel,
            count, span.panels};
  }
  // Each activation is read once, so its delta can take its place in the cache.
  if (shape_.layers() == 1 && shape_.outputs() == 1) return active(c).band(span);
  const int next = (count | 1) * kPanel;
  workspace.delta.resize(span.panels * next);
  return {workspace.delta.data(), kPanel, next, count, span.panels};
}

/// A span's gradient borrows the thread's workspace, unless it must last from wave to wave.
template <class T>
simd::Band<T> Backprop<T>::gradient(Span span, Workspace& workspace) const {
  const auto next = static_cast<std::ptrdiff_t>(shape_.panel_size(span.layer));
  const std::size_t first = in_waves_ ? span.first * next : 0, end = first + span.panels * next;
  if (workspace.gradient.size() < end) workspace.gradient.resize(end, T(0));
  return {&workspace.gradient[first], kPanel, next, shape_.inputs(span.layer), span.panels};
}

/// The weights from a span to the layer above, with a row for each unit there.
template <class T>
simd::Band<const T> Backprop<T>::transpose_above(Span span, Workspace& workspace) const {
  const int above = span.layer + 1, next = (shape_.panels(above) * kPanel + 1) * kPanel;
  workspace.transposed.resize(span.panels * next);
  for (int p = 0; p < span.panels; ++p) {
    const int first = (span.first + p) * kPanel, units = shape_.units(span.layer) - first;
    for (int q = 0; q < shape_.panels(above); ++q) {
      const T* from = weights_ + shape_.weight_at(above, 1 + first, q * kPanel);
      alignas(64) T padded[kPanel * kPanel];
      if (units < kPanel) {
        std::fill(std::copy_n(from, units * kPanel, padded), std::end(padded), T(0));
        from = padded;
      }
      simd::kernels_of<T>().transpose(from, &workspace.transposed[p * next + q * kPanel * kPanel]);
    }
  }
  return {workspace.transposed.data(), kPanel, next, shape_.units(above), span.panels};
}

template <class T>
void Backprop<T>::backward(Span span, Workspace& workspace) {
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  const bool last = span.layer == shape_.last(), first = span.layer == 0;
  const simd::Head<T> head{weights_ + shape_.head_at(last ? span.first : 0),
                           last ? shape_.outputs() : 0};
  workspace.head_gradient.resize(shape_.intercepts_at() - shape_.head_at(0), T(0));
  T* const head_gradient = &workspace.head_gradient[span.first * head.outputs * kPanel];
  const simd::Band<const T> above = last ? simd::Band<const T>{} : transpose_above(span, workspace);
  const simd::Band<T> sums = first ? gradient(span, workspace) : simd::Band<T>{};
  for (int c = wave_.first; c < wave_.end; ++c) {
    const simd::LayerInput<T> feed = chunks_[c].feed();
    const simd::Band<T> d = delta(c, span, workspace);
    if (!last) {
      for (int p = 0; p < d.panels; ++p) {
        for (int r = 0; r < d.count; ++r)
          std::fill_n(d.data + p * d.next + r * d.stride, kPanel, T(0));
      }
      add_product(shape_.activation(), trace(c).deltas[span.layer + 1].data(),
                  delta_stride(span.layer + 1), 1, above, d);
    }
    kernels.backward(shape_.activation(), first ? &feed : nullptr, active(c).band(span), head,
                     trace(c).slopes.data(), head_gradient, d, sums);
    for (int p = 0; first && p < d.panels; ++p) {
      upcoming_.fetch(design_, in_waves_ ? (c + 1) % used_ : c, span.first + p, shape_.panels(0));
      kernels.multiply({shape_.bias_row(0) + 1, kPanel, feed.rows.count, feed.rows.dense, 1,
                        feed.rows.stride, d.data + p * d.next, d.stride, sums.data + p * sums.next,
                        kPanel, true});
    }
  }
  if (wave_.end < used_) return;
  if (first) finish(span, sums);
  if (last) finish_head(span, head_gradient);
}

template <class T>
void Backprop<T>::add_inner(Span span, Workspace& workspace) {
  const simd::Band<T> sums = gradient(span, workspace);
  for (int c = 0; c < used_; ++c) {
    const simd::Panel<T> a = active(c).input(span.layer);
    const simd::Band<T> d = delta(c, span, workspace);
    for (int p = 0; p < d.panels; ++p) {
      simd::kernels_of<T>().multiply({1, kPanel, a.count, a.data, 1, a.stride, d.data + p * d.next,
                                      d.stride, sums.data + p * sums.next, kPanel, true});
    }
    add_product<T>(shape_.activation(), a.data + 1, 1, a.stride,
                   {d.data, d.stride, d.next, d.count, d.panels},
                   {sums.data + kPanel, kPanel, sums.next, sums.count - 1, sums.panels});
  }
  finish(span, sums);
}

template <class T>
void Backprop<T>::finish(Span span, simd::Band<T> gradient) const {
  const int layer = span.layer;
  const std::size_t bias = shape_.bias_row(layer) * kPanel, rest = bias + kPanel;
  for (int p = 0; p < span.panels; ++p) {
    const std::size_t place = shape_.panel_at(layer, span.first + p);
    T* const sums = gradient.data + p * gradient.next;
    (*sink_)(layer, place, bias, true, sums);
    (*sink_)(layer, place + bias, kPanel, false, sums + bias);
    (*sink_)(layer, place + rest, shape_.panel_size(layer) - rest, true, sums + rest);
  }
}

template <class T>
void Backprop<T>::finish_head(Span span, T* gradient) const {
  const int outputs = shape_.outputs(), final = span.panels - 1;
  // A padding unit's sigmoid is a half, which must not start to count.
  const int units = std::min(kPanel, shape_.units(span.layer) - (span.first + final) * kPanel);
  for (int k = 0; k < outputs; ++k)
    std::fill_n(gradient + (final * outputs + k) * kPanel + units, kPanel - units, T(0));
  (*sink_)(shape_.layers(), shape_.head_at(span.first), span.panels * outputs * kPanel, true,
           gradient);
}

template <class T>
void Backprop<T>::finish_intercepts() {
  const int outputs = shape_.outputs(), stride = round_up(outputs, kPanel);
  T* const gradient = intercept_gradients_.data();
  std::fill(gradient + outputs, gradient + stride, T(0));
  for (int c = 1; c < used_; ++c) {
    for (int k = 0; k < outputs; ++k) gradient[k] += gradient[c * stride + k];
  }
  (*sink_)(shape_.layers(), shape_.intercepts_at(), stride, false, gradient);
}

template class Backprop<float>;
template class Backprop<double>;

}  // namespace dualfit::detail
