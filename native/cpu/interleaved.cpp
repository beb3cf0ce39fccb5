// Term i belongs to lane i mod the number of lanes, as in simd/vector_products.cpp. Each lane is an
// ordinary product, which the tiles compute, and the lanes are then added as a binary tree.
#include "cpu/interleaved.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "cpu/product.h"

namespace ndb::cpu {
namespace {

constexpr int64_t kLaneBytes = 64;

// The lanes' sums for one chunk of rows. Lower repeats more set-up; higher leaves L1.
constexpr int64_t kSumsBytes = int64_t{24} << 10;
constexpr int64_t kMostChunkRows = int64_t{16} * kTileRows;

// Fewer vectors than this do not repay packing the matrix.
constexpr int64_t kFewestPackedRows = 4;

// Every row meets the same matrix, which is packed.
class InterleavedProduct {
 public:
  InterleavedProduct(const View& rows, const std::byte* packed, int64_t columns,
                     const Destination& destination)
      : rows_(rows),
        packed_(packed),
        destination_(destination),
        own_(kernels().of(rows.dtype)),
        panels_(rows.dtype, columns),
        size_(size_of(rows.dtype)),
        terms_(rows.shape[1]),
        lanes_(std::min(kLaneBytes / size_, terms_)) {
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      starts_.push_back(std::ssize(segments_));
      for (int64_t term = lane; term < terms_; term += lanes_)
        segments_.push_back({term * rows.strides[1], 1});
    }
    starts_.push_back(std::ssize(segments_));
    const int64_t tiles = kSumsBytes / (lanes_ * panels_.stride_of(0) * size_ * kTileRows);
    chunk_rows_ = std::clamp<int64_t>(tiles * kTileRows, kTileRows, kMostChunkRows);
    Scalar(1.0).write(rows.dtype, one_.data());
  }

  void run() const {
    const int64_t chunks = divide_up(rows_.shape[0], chunk_rows_);
    const int64_t work = chunk_rows_ * (terms_ + 4 * lanes_) * panels_.stride_of(0) / own_.lanes;
    parallel_ranges(panels_.count() * chunks, work, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task)
        run_chunk(task / chunks, task % chunks * chunk_rows_);
    });
  }

 private:
  void run_chunk(int64_t panel, int64_t first_row) const {
    static const Op& add = op_named("add");
    const int64_t count = std::min(chunk_rows_, rows_.shape[0] - first_row);
    const int64_t stride = panels_.stride_of(panel);
    const int64_t lane_size = count * stride;
    std::byte* scratch = thread_scratch(lanes_ * lane_size * size_);
    const auto sums = [&](int64_t lane) { return scratch + lane * lane_size * size_; };
    std::array<int64_t, kMostChunkRows> offsets;
    for (int64_t row = 0; row < count; ++row) offsets[row] = (first_row + row) * rows_.strides[0];
    for (int64_t lane = 0; lane < lanes_; ++lane)
      sum_lane(panel, lane, std::span(offsets).first(count), {sums(lane), stride});

    int64_t distance = 1;
    for (; 2 * distance < lanes_; distance *= 2) {
      for (int64_t lane = 0; lane + distance < lanes_; lane += 2 * distance) {
        const std::array<Stream, 2> pair{{{sums(lane), false}, {sums(lane + distance), false}}};
        kernels().formulas[add.formula].by_dtype[index_of(rows_.dtype)](pair.data(), sums(lane),
                                                                        lane_size);
      }
    }
    // The last addition is a product with ones, which drops a zero's sign and applies the epilogue.
    own_.small_products({.left = {const_cast<std::byte*>(one_.data()), 0, 0},
                         .right = {scratch, distance * lane_size, 1},
                         .left_step = 0,
                         .right_step = stride,
                         .rows = 1,
                         .terms = std::min<int64_t>(lanes_, 2),
                         .finish = destination_.finish_at(first_row, panel * panels_.width,
                                                          panels_.columns_in(panel))},
                        0, count);
  }

  void sum_lane(int64_t panel, int64_t lane, std::span<const int64_t> offsets, Rows sums) const {
    const int64_t terms = starts_[lane + 1] - starts_[lane];
    for (int64_t first = 0; first < terms; first += kBlockTerms) {
      const int64_t corner = panel * panels_.width * terms_ + (lane + first * lanes_) * sums.stride;
      Tile tile{.left = rows_.data,
                .row_offsets = offsets.data(),
                .segments = segments_.data() + starts_[lane] + first,
                .segment_count = std::min(kBlockTerms, terms - first),
                .right = {const_cast<std::byte*>(packed_) + corner * size_, lanes_ * sums.stride},
                .prefetch = packed_,
                .finish = {.addends = {sums},
                           .addend_count = first > 0 ? 1 : 0,
                           .out = sums,
                           .columns = sums.stride}};
      run_tiles(own_.product, panels_, tile, std::ssize(offsets));
    }
  }

  const View& rows_;
  const std::byte* packed_;
  const Destination& destination_;
  const FloatKernels& own_;
  Panels panels_;
  int64_t size_;
  int64_t terms_;
  int64_t lanes_;  // those that have a term
  int64_t chunk_rows_ = 0;
  std::vector<Segment> segments_;  // a term each, lane by lane
  SmallVector<int64_t, 17> starts_;
  alignas(double) std::array<std::byte, sizeof(double)> one_{};
};

// For matrices that meet few vectors each. They are read in place.
void multiply_each(const Call& call, const Destination& destination) {
  const View& out = call.output;
  const Dims row_shape = out.shape.first(out.rank() - 1);
  const int64_t terms = call.inputs[0].shape.back();
  const int64_t columns = out.shape.back();
  const View& given = call.inputs[1];
  const bool is_readable = given.strides.from(given.rank() - 2).contains(1);
  const Held matrices = is_readable ? Held(given) : Held(copy_of(given, given.dtype));
  const Held vectors =
      call.inputs[0].strides.back() == 1 ? Held(call.inputs[0]) : row_major(call.inputs[0]);
  const Dims left_strides = vectors.broadcast(row_shape + Dims{terms}).strides;
  const Dims right_strides =
      matrices.broadcast(row_shape.with(out.rank() - 2, terms) + Dims{columns})
          .strides.with(out.rank() - 2, 0);
  const int64_t term_stride = matrices.strides[matrices.rank() - 2];
  const int64_t column_stride = matrices.strides.back();
  const VectorKernels& own = kernels().of(out.dtype).matrix_by_vector;
  const VectorProduct kernel = column_stride == 1 ? own.by_terms : own.by_results;
  parallel_ranges(row_shape.product(), (terms + 64) * columns, [&](int64_t begin, int64_t end) {
    std::byte* scratch = thread_scratch(kVectorScratchBytes);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t column = 0; column < columns; column += kWidestVectorProduct) {
        kernel(
            vectors.at(offset_at(row, row_shape, left_strides)), terms,
            {matrices.at(offset_at(row, row_shape, right_strides) + column * column_stride),
             column_stride == 1 ? term_stride : column_stride},
            scratch,
            destination.finish_at(row, column, std::min(kWidestVectorProduct, columns - column)));
      }
    }
  });
}

}  // namespace

void multiply_interleaved(const Call& call) {
  const View& right = call.inputs[1];
  const int64_t columns = call.output.shape.back();
  const int64_t count = call.output.count() / columns;
  Destination destination(call.output, columns);
  destination.add(call.epilogue, call.output);
  if (call.packed == nullptr && (right.rank() > 2 || count < kFewestPackedRows))
    return multiply_each(call, destination);
  const Held packed = call.packed != nullptr ? Held(*call.packed) : Held(pack_matmul(right));
  const Held rows = reshaped(call.inputs[0], {count, right.shape[0]});
  InterleavedProduct(rows, packed.data, columns, destination).run();
}

}  // namespace ndb::cpu
