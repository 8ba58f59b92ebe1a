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
  // A view changes dense features too, whose sums would then be made in another order.
  finely_ = views_.empty() && team.planned() > shape_.panels(0) &&
            shape_.layers() + shape_.bias_row(0) / kPanel > 1;
  if (finely_) shared_gradient_.resize(shape_.size(), T(0));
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
  for (int layer = finely_ ? 0 : 1; layer < shape_.layers(); ++layer)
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
  if (finely_) return backward_finely(team);
  for (int layer = shape_.last(); layer >= 0; --layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(spans.count(),
             [&](std::size_t s, int worker) { backward(spans[s], workspaces_[worker]); });
  }
  // These weights could not change while the layer below was reading them.
  for (int layer = 1; layer < shape_.layers(); ++layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(spans.count(), [&](std::size_t s, int worker) {
      update(spans[s], all_inputs(layer), workspaces_[worker]);
    });
  }
}

template <class T>
void Backprop<T>::backward_finely(Team& team) {
  std::vector<std::pair<Span, Inputs>> parts;
  for (int layer = shape_.last(); layer >= 0; --layer) {
    const Spans<T> spans(shape_, layer, team.planned());
    team.run(layer < shape_.last() ? spans.count() * used_ : 0, [&](std::size_t task, int worker) {
      const Span span = spans[task / used_];
      pass_down(static_cast<int>(task % used_), span, transpose_above(span, workspaces_[worker]),
                workspaces_[worker]);
    });
    team.run(spans.count(),
             [&](std::size_t s, int worker) { backward(spans[s], workspaces_[worker]); });
    // Above the first layer the bias comes first, and each part then starts on a panel of units.
    for (int s = 0, inputs = shape_.inputs(layer); s < spans.count(); ++s) {
      for (int first = 0, end = kPanel + (layer > 0); first < inputs; first = end, end += kPanel)
        parts.push_back({spans[s], {first, std::min(end, inputs)}});
    }
  }
  team.run(parts.size(), [&](std::size_t i, int worker) {
    update(parts[i].first, parts[i].second, workspaces_[worker]);
  });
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
  if (span.layer > 0 || finely_) {
    return {&trace(c).deltas[span.layer][span.first * kPanel], delta_stride(span.layer), kPanel,
            count, span.panels};
  }
  // Each activation is read once, so its delta can take its place in the cache.
  if (shape_.layers() == 1 && shape_.outputs() == 1) return active(c).band(span);
  const int next = (count | 1) * kPanel;
  workspace.delta.resize(span.panels * next);
  return {workspace.delta.data(), kPanel, next, count, span.panels};
}

/// A span's gradient borrows the thread's workspace, unless it must last from task to task.
template <class T>
simd::Band<T> Backprop<T>::gradient(Span span, Workspace& workspace) {
  const auto next = static_cast<std::ptrdiff_t>(shape_.panel_size(span.layer));
  if (finely_)
    return {&shared_gradient_[shape_.panel_at(span.layer, span.first)], kPanel, next,
            shape_.inputs(span.layer), span.panels};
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
void Backprop<T>::pass_down(int c, Span span, simd::Band<const T> above, Workspace& workspace) {
  const simd::Band<T> d = delta(c, span, workspace);
  for (int p = 0; p < d.panels; ++p) {
    for (int r = 0; r < d.count; ++r) std::fill_n(d.data + p * d.next + r * d.stride, kPanel, T(0));
  }
  add_product(shape_.activation(), trace(c).deltas[span.layer + 1].data(),
              delta_stride(span.layer + 1), 1, above, d);
}

template <class T>
void Backprop<T>::backward(Span span, Workspace& workspace) {
  const bool last = span.layer == shape_.last(), first = span.layer == 0;
  const simd::Head<T> head{weights_ + shape_.head_at(last ? span.first : 0),
                           last ? shape_.outputs() : 0};
  workspace.head_gradient.resize(shape_.intercepts_at() - shape_.head_at(0), T(0));
  T* const head_gradient = &workspace.head_gradient[span.first * head.outputs * kPanel];
  const simd::Band<const T> above =
      last || finely_ ? simd::Band<const T>{} : transpose_above(span, workspace);
  const simd::Band<T> sums = first ? gradient(span, workspace) : simd::Band<T>{};
  for (int c = wave_.first; c < wave_.end; ++c) {
    const simd::LayerInput<T> feed = chunks_[c].feed();
    if (above.data) pass_down(c, span, above, workspace);
    simd::kernels_of<T>().backward(shape_.activation(), first ? &feed : nullptr,
                                   active(c).band(span), head, trace(c).slopes.data(),
                                   head_gradient, delta(c, span, workspace), sums);
    if (first && !finely_) add_gradient(c, span, all_inputs(0), sums, workspace);
  }
  if (wave_.end < used_) return;
  if (first && !finely_) finish(span, all_inputs(0), sums);
  if (last) finish_head(span, head_gradient);
}

/// A chunk's part, but for that of sparse features, which `backward` adds.
template <class T>
void Backprop<T>::add_gradient(int c, Span span, Inputs inputs, simd::Band<T> sums,
                               Workspace& workspace) {
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  const simd::Band<T> d = delta(c, span, workspace);
  if (span.layer == 0) {
    const simd::Rows<T> x = chunks_[c].feed().rows;
    const int count = std::min(inputs.end, shape_.bias_row(0) + 1) - inputs.first;
    for (int p = 0; count > 0 && p < d.panels; ++p) {
      if (inputs.first == 0)
        upcoming_.fetch(design_, in_waves_ ? (c + 1) % used_ : c, span.first + p, shape_.panels(0));
      kernels.multiply({count, kPanel, x.count, x.dense + inputs.first, 1, x.stride,
                        d.data + p * d.next, d.stride,
                        sums.data + p * sums.next + inputs.first * kPanel, kPanel, true});
    }
    return;
  }
  const simd::Panel<T> a = active(c).input(span.layer);
  for (int p = 0; inputs.first == 0 && p < d.panels; ++p) {
    kernels.multiply({1, kPanel, a.count, a.data, 1, a.stride, d.data + p * d.next, d.stride,
                      sums.data + p * sums.next, kPanel, true});
  }
  const int first = std::max(inputs.first, 1);
  add_product<T>(shape_.activation(), a.data + first, 1, a.stride,
                 {d.data, d.stride, d.next, d.count, d.panels},
                 {sums.data + first * kPanel, kPanel, sums.next, inputs.end - first, sums.panels});
}

template <class T>
void Backprop<T>::update(Span span, Inputs inputs, Workspace& workspace) {
  const simd::Band<T> sums = gradient(span, workspace);
  for (int c = 0; c < used_; ++c) add_gradient(c, span, inputs, sums, workspace);
  finish(span, inputs, sums);
}

template <class T>
void Backprop<T>::finish(Span span, Inputs inputs, simd::Band<T> gradient) const {
  const int bias = shape_.bias_row(span.layer);
  const int edges[] = {inputs.first, std::clamp(bias, inputs.first, inputs.end),
                       std::clamp(bias + 1, inputs.first, inputs.end), inputs.end};
  for (int p = 0; p < span.panels; ++p) {
    for (int part = 0; part < 3; ++part) {
      const std::size_t first = edges[part] * kPanel, count = edges[part + 1] * kPanel - first;
      (*sink_)(span.layer, shape_.panel_at(span.layer, span.first + p) + first, count, part != 1,
               gradient.data + p * gradient.next + first);
    }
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
