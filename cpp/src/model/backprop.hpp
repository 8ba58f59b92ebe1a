// The gradient of a batch's loss in a network's weights.
//
// Layers are split between threads by panels of units. A panel's weights, gradient and optimiser
// state then stay with one thread, and no gradient is ever added across threads.
#pragma once

#include "model/learner.hpp"
#include "model/network.hpp"

namespace dualfit::detail {

/// A network trains on outputs of order 1; its scores are center + scale * output.
struct OutputScale {
  double center = 0, scale = 1;
};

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

  void run(Team& team, const T* weights, const Batch& batch, const Judge& judge, const Sink& sink);

 private:
  /// A chunk's instances are its rows, then a branch for each view that differs from its row.
  struct alignas(128) Chunk {
    std::size_t list[kChunkRows];
    RowList rows;
    Reader<T> reader;
    simd::Rows<T> x;
    Branches<T> branches;
    Buffer<std::int32_t> instance;  // for each view and row
    int instances = 0;
    std::vector<Buffer<T>> layers, deltas;
    Buffer<T> partial_scores, slopes, intercept_gradient;
  };
  struct alignas(128) Room {
    Buffer<T> gradient, head_gradient, delta, transposed;
    Buffer<double> scores, slopes;
  };

  Activations<T> active(Chunk& chunk) const { return {shape_, chunk.layers, chunk.instances}; }
  std::size_t share_size(const Chunk& chunk) const {
    return round_up(shape_.outputs() * chunk.instances, 32);
  }
  int delta_stride(int layer) const { return shape_.panels(layer) * simd::kPanel + 16; }
  simd::Panel<T> delta(Chunk& chunk, int layer, int p, Room& room) const;

  void load(Chunk& chunk, const Batch& batch, int c) const;
  void weigh(Chunk& chunk, int c, int worker, const T* weights, const Judge& judge);
  void backward(int layer, int p, const T* weights, Room& room, const Sink& sink);
  void fetch_ahead(int part, int parts) const;
  void add_first_layer(Chunk& chunk, simd::Panel<T> delta, T* gradient) const;
  void finish_inner(int layer, int p, Room& room, const Sink& sink);
  void finish_panel(int layer, int p, Room& room, const Sink& sink) const;
  void finish_intercepts(const Sink& sink);

  const NetworkShape& shape_;
  const Design& design_;
  const std::vector<View>& views_;
  OutputScale output_;
  std::vector<Chunk> chunks_;
  int used_ = 0;
  const Batch* batch_ = nullptr;
  std::vector<Room> rooms_;
};

}  // namespace dualfit::detail
