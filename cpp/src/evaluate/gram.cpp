#include "evaluate/gram.hpp"

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

constexpr double kMostRoughGrowth = 1e6;
constexpr int kFewestRough = 24;      // dense features; with fewer, floats save less than they cost
constexpr int kMostRoughRows = 4096;  // in one sum of floats

/// Adds the lower triangle of a'b, and some entries beyond it, for the first `dense` columns.
template <class T>
void add_products(const T* a, const T* b, int count, int stride, int dense, T* sum,
                  std::ptrdiff_t size) {
  // Bands of rows, each as far as the diagonal. Tall bands waste more, but reuse more.
  const int band = dense > 400 ? 120 : dense > 200 ? 48 : 12, line = 64 / sizeof(T);
  for (int first = 0; first < dense; first += band) {
    const int rows = std::min(band, dense - first);
    simd::kernels_of<T>().multiply({rows, round_up(first + rows, line), count, a + first, 1, stride,
                                    b, stride, sum + first * size, size, true});
  }
}

}  // namespace

void Gram::start(const Shape& shape, const FeatureRows& features, const Request& request,
                 double* sum) {
  shape_ = shape, request_ = &request, sum_ = sum;
  dense_ = features.layout().constant + 1, basis_ = features.basis();
  drawn_.reset(0, features.features()->layout().stride);
  drawn_curvature_.clear();
  if (rough_rows_ > 0) rough_.clear(), rough_rows_ = 0;  // left by a pass that was interrupted
}

void Gram::add(const simd::Rows<double>& x, const double* curvature, std::uint64_t key) {
  if (request_->share >= 1 || request_->outputs_apart()) return add_all(x, curvature, x.count, 1);
  const int outputs = shape_.outputs;
  const auto size = [&](int r) {
    double trace = 0;
    for (int k = 0; k < outputs; ++k) trace += std::abs(curvature[k * (outputs + 1) * x.count + r]);
    return trace;
  };
  double total = 0;
  for (int r = 0; r < x.count; ++r) total += size(r);
  if (!(total > 0)) return;
  // Systematic sampling: a row is drawn when the running sum of chances passes a whole number.
  double mark = uniform(request_->seed, key);
  const double scale = request_->share * x.count / total;
  for (int r = 0; r < x.count; ++r) {
    const double chance = std::min(1.0, scale * size(r));
    if ((mark += chance) < 1) continue;
    mark -= 1;
    drawn_.append(x, r);
    for (int i = 0; i < outputs * outputs; ++i)
      drawn_curvature_.push_back(curvature[i * x.count + r] / chance);
  }
  if (drawn_.count >= kBlockRows) add_drawn();
}

void Gram::add_drawn() {
  if (drawn_.count > 0)
    add_all(drawn_.rows(), drawn_curvature_.data(), 1, shape_.outputs * shape_.outputs);
  drawn_.reset(0, drawn_.stride);
  drawn_curvature_.clear();
}

void Gram::add_all(simd::Rows<double> x, const double* curvature, int run, int step) {
  if (basis_) x = basis_->transform(x, transformed_);
  const bool apart = request_->outputs_apart();
  const std::ptrdiff_t size = row_stride(), width = shape_.width;
  weights_.resize(x.count);
  for (int k = 0; k < shape_.outputs; ++k) {
    for (int l = apart ? k : 0; l <= k; ++l) {
      for (int r = 0; r < x.count; ++r)
        weights_[r] = curvature[(apart ? k : k * shape_.outputs + l) * run + r * step];
      if (request_->diagonal) {
        add_diagonal(x, sum_ + k * width);
        continue;
      }
      double* block = sum_ + k * width * size + (apart ? 0 : l * width);
      request_->rough&& shape_.outputs == 1 && dense_ >= kFewestRough ? add_dense_roughly(x)
                                                                      : add_dense(x, block);
      if (width > x.stride)
        simd::kernels().sparse_gram(request_->levels.count > 0 ? add_levels(x) : x, weights_.data(),
                                    block, size);
    }
  }
}

void Gram::add_dense(const simd::Rows<double>& x, double* block) {
  weighted_.resize(x.count * x.stride);
  simd::kernels().dual.scale_rows(x, weights_.data(), weighted_.data(), x.stride);
  add_products(x.dense, weighted_.data(), x.count, x.stride, dense_, block, row_stride());
}

void Gram::add_dense_roughly(const simd::Rows<double>& x) {
  // A float has little range, so the weights are taken relative to an early one.
  const double largest = *std::max_element(weights_.begin(), weights_.end());
  if (!(largest > 0)) return;
  if (largest > kMostRoughGrowth * rough_unit_) settle_rough();
  if (rough_rows_ == 0) rough_unit_ = largest;
  Buffer<double>& relative = weighted_ = weights_;
  for (double& weight : relative) weight /= rough_unit_;
  const int stride = rough_stride_ = round_up(x.stride, 2 * simd::kPad);
  if (rough_.empty()) rough_.assign(dense_ * stride, 0.0F);
  for (Buffer<float>& copy : singles_) copy.resize(x.count * stride, 0.0F);
  simd::kernels().single.scale_rows(x, nullptr, singles_[0].data(), stride);
  simd::kernels().single.scale_rows(x, relative.data(), singles_[1].data(), stride);
  add_products(singles_[0].data(), singles_[1].data(), x.count, stride, dense_, rough_.data(),
               stride);
  if ((rough_rows_ += x.count) >= kMostRoughRows) settle_rough();
}

void Gram::settle_rough() {
  const std::ptrdiff_t size = row_stride(), stride = rough_stride_;
  for (std::ptrdiff_t i = 0; rough_rows_ > 0 && i < dense_; ++i) {
    for (int j = 0; j <= i; ++j)
      sum_[i * size + j] += rough_unit_ * static_cast<double>(rough_[i * stride + j]);
    std::fill_n(&rough_[i * stride], stride, 0.0F);
  }
  rough_rows_ = 0;
}

/// Adds the levels' rows and diagonal, and returns x without them.
simd::Rows<double> Gram::add_levels(const simd::Rows<double>& x) {
  const Levels levels = request_->levels;
  const int size = shape_.size();
  const std::ptrdiff_t others = size - levels.count;
  double* const diagonal = sum_ + (size - 1) * others;  // by place
  others_.reset(x.count, 0);
  level_rows_.clear(), level_places_.clear(), level_factors_.clear();
  for (int r = 0; r < x.count; others_.close(r++)) {
    const std::int32_t *first = x.sparse.index + x.sparse.start[r],
                       *end = x.sparse.index + x.sparse.start[r + 1];
    // A difference of two views has two levels. Counting each twice keeps the sum positive
    // definite.
    const auto held = std::count_if(first, end, [&](int i) { return levels.has(i); });
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      const int place = levels.place(x.sparse.index[e], size);
      const double value = x.sparse.value[e];
      if (place < others) {
        others_.push(place, value);
        continue;
      }
      level_rows_.push_back(r), level_places_.push_back(place);
      level_factors_.push_back(weights_[r] * value);
      diagonal[place] += static_cast<double>(held) * weights_[r] * value * value;
    }
  }
  const simd::Rows<double> rest{x.count, x.stride, x.dense, others_.rows().sparse};
  if (!level_rows_.empty())
    simd::kernels().scatter(rest, count_of(level_rows_), level_rows_.data(), level_places_.data(),
                            level_factors_.data(), sum_, others);
  return rest;
}

void Gram::add_diagonal(const simd::Rows<double>& x, double* diagonal) const {
  for (int r = 0; r < x.count; ++r) {
    const double* row = x.dense + static_cast<std::ptrdiff_t>(r) * x.stride;
    for (int f = 0; f < dense_; ++f) diagonal[f] += weights_[r] * row[f] * row[f];
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      diagonal[x.sparse.index[e]] += weights_[r] * x.sparse.value[e] * x.sparse.value[e];
    }
  }
}

void Gram::mirror(const Shape& shape, double* sum) {
  const std::ptrdiff_t size = shape.size(), width = shape.width;
  for (int k = 1; k < shape.outputs; ++k) {
    for (int l = 0; l < k; ++l) {
      double* block = sum + k * width * size + l * width;
      for (std::ptrdiff_t i = 0; i < width; ++i) {
        for (std::ptrdiff_t j = 0; j < i; ++j) block[j * size + i] = block[i * size + j];
      }
    }
  }
}

}  // namespace dualfit::detail
