// The gradient of a batch's loss in a network's weights.
//
// Layers are split between threads by spans of units. A span's weights, gradient and optimiser
// state then stay with one thread, and no gradient is ever added across threads. With more threads
// than spans, a span's deltas are also split by rows of the batch, and its gradient by inputs. Each
// number is still summed in the same order.
#pragma once

#include "model/family.hpp"
#include "model/network/chunk.hpp"
#include "model/network/network.hpp"

namespace dualfit::detail {

template <class T>
class Backprop {
 public:
  /// Receives the gradient of weights [place, place + count) once nothing reads them any more, so
  /// it may update them. It must leave `gradient` zero. `layer` is layers() for the head.
  using Sink = std::function<void(int layer, std::size_t place, std::size_t count, bool penalised,
                                  T* gradient)>;

  Backprop(const NetworkShape& shape, const Design& design, const std::vector<View>& views,
           OutputScale output)
      : shape_(shape), design_(design), views_(views), output_(output) {}

  /// With no `sink` it only scores the batch.
  void run(Team& team, const T* weights, const Batch& batch, const ScoreGradient& score_gradient,
           const Sink& sink);

 private:
  /// What a pass over one chunk leaves behind.
  struct alignas(128) Trace {
    std::vector<Buffer<T>> layers, deltas;
    Buffer<T> shares, slopes;  // each panel's share of the outputs, and the slopes in them
  };
  struct alignas(128) Workspace {
    Buffer<T> gradient, head_gradient, delta, transposed;
    Buffer<double> scores, slopes;
  };
  /// Chunks [first, end), whose traces are live together.
  struct Wave {
    int first, end;
  };

  /// Some of a layer's inputs, of which its bias is one.
  struct Inputs {
    int first, end;
  };

  Inputs all_inputs(int layer) const { return {0, shape_.inputs(layer)}; }
  Trace& trace(int c) { return traces_[c - wave_.first]; }
  Activations<T> active(int c) { return {shape_, trace(c).layers, chunks_[c].instances}; }
  std::ptrdiff_t share_size(int c) const {
    return round_up(shape_.outputs() * chunks_[c].instances, 32) + 32;
  }
  int delta_stride(int layer) const { return shape_.panels(layer) * simd::kPanel + 16; }
  simd::Band<T> delta(int c, Span span, Workspace& workspace);
  simd::Band<T> gradient(Span span, Workspace& workspace);

  void prepare(int c);
  void run_wave(Team& team, const ScoreGradient& score_gradient);
  void weigh(int c, int worker, const ScoreGradient& score_gradient);
  void backward_finely(Team& team);
  void pass_down(int c, Span span, simd::Band<const T> above, Workspace& workspace);
  void backward(Span span, Workspace& workspace);
  simd::Band<const T> transpose_above(Span span, Workspace& workspace) const;
  void add_gradient(int c, Span span, Inputs inputs, simd::Band<T> sums, Workspace& workspace);
  void update(Span span, Inputs inputs, Workspace& workspace);
  void finish(Span span, Inputs inputs, simd::Band<T> gradient) const;
  void finish_head(Span span, T* gradient) const;
  void finish_intercepts();

  const NetworkShape& shape_;
  const Design& design_;
  const std::vector<View>& views_;
  OutputScale output_;
  std::vector<Chunk<T>> chunks_;
  std::vector<Trace> traces_;
  std::vector<Workspace> workspaces_;
  Buffer<T> intercept_gradients_;  // a cache line or more for each chunk
  Buffer<T> shared_gradient_;      // of every weight, when spans are split
  Upcoming upcoming_;

  // Of the step in hand.
  const T* weights_ = nullptr;
  const Sink* sink_ = nullptr;
  int used_ = 0;
  Wave wave_{};
  bool in_waves_ = false, finely_ = false;
};

}  // namespace dualfit::detail
