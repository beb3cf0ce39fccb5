// The innermost loops, as a table that is filled once for the instruction set in use. They see
// only pointers and counts; the drivers beside this file own shapes, blocking and threads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "cpu/box_kernels.h"
#include "cpu/index_kernels.h"
#include "cpu/instructions.h"
#include "cpu/random_kernels.h"
#include "cpu/sort_kernels.h"
#include "cpu/term_kernels.h"
#include "ops/activation.h"
#include "ops/formula.h"

namespace ndb::cpu {

// ---- Elementwise ----

// A `repeated` operand is one value, written out over this many bytes: the widest vector.
constexpr int64_t kRepeatedBytes = 64;

struct Stream {
  const std::byte* data;
  bool repeated;
};

// `out` may be one of the operands.
using MapKernel = void (*)(const Stream* operands, std::byte* out, int64_t count);

struct FormulaKernels {
  std::array<MapKernel, kRealDTypeCount> by_dtype;
  MapKernel signed_with_unsigned;  // comparisons of int64 with uint64
  MapKernel unsigned_with_signed;
};

// Loops over complex elements as they lie, for formulas too cheap to repay splitting them.
// A count is of complex elements, and a repeated operand is one of them.
struct ComplexKernels {
  MapKernel multiply;
  MapKernel conjugate;
  MapKernel divide;
  // The sum of up to kLongestColumns products, in the order of a reduction.
  void (*dot)(const std::byte* left, const std::byte* right, int64_t count, bool conjugates_left,
              std::byte* out);
};

struct Grid {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;

  NDB_LANE Grid flipped() const { return {data, column_stride, row_stride}; }
};

using CopyKernel = void (*)(Grid from, Grid to, int64_t rows, int64_t columns);
using RepeatKernel = void (*)(const std::byte* element, std::byte* to);

// ---- Reductions ----

enum class Reducer : uint8_t { sum, product, max, min };
constexpr int kReducerCount = 4;

constexpr int64_t kWidestColumns = 2048;
constexpr int64_t kLongestColumns = int64_t{1} << 14;
constexpr int64_t kColumnScratchBytes = 32 * kWidestColumns * sizeof(double);

// Both combine `length` values in the same order, so a result does not depend on the layout.
// The length is at most kLongestColumns.
struct ReduceKernels {
  // `count` contiguous lines that start `stride` apart.
  void (*lines)(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                std::byte* to);
  // `count` adjacent columns, whose values lie `stride` apart.
  void (*columns)(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                  std::byte* to);
};

// The bits of a line's sum, if the line held the products of two. Integers wrap in their own dtype.
using DotKernel = void (*)(const std::byte* a, const std::byte* b, int64_t length, std::byte* to);

using RowKernel = void (*)(const std::byte* from, std::byte* to, int64_t length, int64_t rows);

struct Normalization {
  const std::byte* weight;
  const std::byte* bias;
  const std::byte* epsilon;  // one value
};

// ---- Matrix products ----

// Terms are summed in blocks of this many, and the blocks' sums are then added in order. That
// keeps long sums accurate and a block of weights in cache. It is part of every result's bits.
constexpr int64_t kBlockTerms = 256;

constexpr int kTileRows = 6;
constexpr int kMostTileVectors = 4;

// A run of consecutive terms within each row of the left matrix.
struct Segment {
  int64_t offset;
  int64_t length;
  int64_t skipped = 0;  // terms just before it that are left out, since they are zeros
};

// Rows of consecutive elements. A stride of zero repeats one row.
struct Rows {
  std::byte* data;
  int64_t stride;
};

// What becomes of some rows of sums: the addends in order, the activation, and a store.
struct Finish {
  std::array<Rows, 3> addends = {};
  int addend_count = 0;
  Activation activation = {};
  Rows out = {};
  int64_t columns = 0;
};

// A few rows by a few vectors of a product, summed in registers.
struct Tile {
  const std::byte* left;
  const int64_t* row_offsets;
  const Segment* segments;
  int64_t segment_count;
  Rows right;                           // one row per term, readable to the end of its last vector
  const std::byte* prefetch = nullptr;  // the kernel moves it on
  int64_t prefetch_step = 0;            // bytes per term
  Finish finish;
  int64_t term_step = 1;  // within a segment; not zero
};

// A few pixels by a few vectors of channels. Each channel reads only its group, within its vector.
struct DepthwiseTile {
  const std::byte* const* pixels;  // the one under each tap of each window, as taps by rows
  int64_t rows;
  int64_t taps;
  int64_t group_size;
  int64_t first_channel = 0;
  Rows weights = {};  // one row per term, readable to the end of its last vector
  Finish finish = {};
};

constexpr int kSlidingWindows = 7;
constexpr int kMostSlidingLines = 9;

// One line of a depthwise convolution's results, with all their channels.
struct SlidingLine {
  const std::byte* const* lines;  // the image's, under each line of the filter; null for padding
  int64_t line_count;
  int64_t length;  // of a line, in pixels
  int64_t pixel_stride;
  int64_t before;          // padding
  const std::byte* zeros;  // a pixel of it
  int64_t windows;         // at least kSlidingWindows
  const std::byte* weights;
  int64_t panel_width;
  Finish finish;
};

using SlidingKernel = void (*)(const SlidingLine&);

// Some lines of a convolution with few outputs, from an image with a plane for each channel. The
// planes are followed by a tile's width of readable memory.
struct NarrowBand {
  const std::byte* planes;
  const int64_t* offsets;  // of each term of the first window
  int64_t terms;
  const std::byte* weights;  // a vector for each term
  int64_t lines;
  int64_t width;  // of a line of results
  int64_t pitch;  // of a line of a plane
  Finish finish;
};

// Indexed by rows - 1 and vectors - 1. Each runs several tiles, one below another.
template <class Work>
using TileKernels =
    std::array<std::array<void (*)(Work&, int64_t first_row, int64_t tiles), kMostTileVectors>,
               kTileRows>;

// A stack of products with no more than one block of terms, whose matrices are read where they lie.
// The results' rows follow each other in `finish`.
struct SmallProducts {
  Grid left;
  Grid right;
  int64_t left_step;  // from one matrix to the next
  int64_t right_step;
  int64_t rows;
  int64_t terms;
  Finish finish;
};

// A vector of results, which holds some rows of one small product or all the rows of several. Each
// of its 32-bit words takes these words of a vector of each operand.
struct LaneMap {
  int64_t matrices;
  int64_t rows;
  int32_t left[16] = {};
  int32_t right[16] = {};
};

// Each sum has the order of a matrix by a vector. The terms of a row on the left are consecutive.
struct InterleavedKernels {
  void (*by_panel)(const SmallProducts&);  // one product of any size, by a packed panel
  void (*by_small_matrices)(const SmallProducts&, int64_t begin, int64_t end);  // of one row each
};

// Some rows of a product of integers. The right matrix and the results are row-major.
using IntegerRowKernel = void (*)(Grid left, const std::byte* right, int64_t rows, int64_t terms,
                                  int64_t columns, std::byte* out);

constexpr int64_t kWidestVectorProduct = 2048;

constexpr int64_t kVectorScratchBytes = kWidestVectorProduct * (64 + sizeof(double));

// A vector and a matrix, which has `finish.columns` rows or columns for the results.
using VectorProduct = void (*)(const std::byte* vector, int64_t terms, Rows matrix,
                               std::byte* scratch, const Finish&);

// Both give the same bits, from a matrix whose memory has a row for each term or for each result.
struct VectorKernels {
  VectorProduct by_terms;
  VectorProduct by_results;
};

// The output pixels that one Winograd transform gives, clipped to the image.
struct Patch {
  int64_t first_pixel;
  int64_t image_width;
  int64_t height;
  int64_t width;
};

// `points` has one row for each point of the transform.
struct WinogradKernels {
  // Whether the transform would be about as accurate as direct convolution on these pixels.
  // `scales` has a number for each channel, from `scales_of`.
  bool (*suits)(const std::byte* const* pixels, int64_t channels, const std::byte* scales,
                const Patch&);
  // The weights are row-major, as (outputs, channels, 3, 3).
  void (*scales_of)(const std::byte* weights, int64_t outputs, int64_t channels, std::byte* scales);
  void (*of_input)(const std::byte* const* pixels, int64_t channels, Rows points);
  void (*of_weights)(Rows taps, int64_t length, Rows points);
  void (*of_products)(Rows points, const Patch&, const Finish&);
};

// ---- Pooling ----

// The part of one window, along one axis, that lies inside the input.
struct Reach {
  int64_t offset;
  int64_t taps;
  int64_t counted;  // what an average divides by
};

// One row of output pixels, with channels innermost.
struct PoolRow {
  const std::byte* image;
  const int64_t* row_offsets;  // the input rows that its windows cover
  int64_t row_count;
  int64_t rows_counted;
  const Reach* pixels;
  int64_t pixel_count;
  int64_t tap_stride;
  int64_t channels;
  std::byte* out;
};

// The same row, whose gradient goes back to the pixels under its windows.
struct PoolGradientRow {
  PoolRow windows;  // `out` holds their results
  const std::byte* gradient;
  std::byte* sums;  // laid out as the image is
  bool overlap;     // of windows. Without any, the sums need not be read.
};

struct EliminationKernels;
struct ReflectionKernels;
struct SmallMatrixKernels;
struct FourierKernels;
struct SignalKernels;
struct NestKernels;
struct SparseKernels;

struct FloatKernels {
  int64_t lanes;
  int64_t tile_vectors;
  TileKernels<Tile> product;
  TileKernels<DepthwiseTile> depthwise;
  TileKernels<DepthwiseTile> grouped;
  std::array<std::array<SlidingKernel, 2>, 3> sliding;  // 3, 5 or 7 taps; a stride of 1 or 2
  // Each column of the results has that same column of the left matrix's terms as its factors.
  void (*product_by_lanes)(const Tile&, int64_t rows);
  std::array<void (*)(const NarrowBand&), 8> narrow;  // by outputs - 1, up to half the lanes
  void (*small_products)(const SmallProducts&, int64_t begin, int64_t end);
  void (*tiny_products)(const SmallProducts&, const LaneMap&, int64_t begin, int64_t end);
  VectorKernels row_by_matrix;     // summed in the order of any product
  VectorKernels matrix_by_vector;  // summed in lanes
  InterleavedKernels interleaved;
  WinogradKernels two_outputs;
  WinogradKernels four_outputs;
  void (*max_pool)(const PoolRow&);
  void (*avg_pool)(const PoolRow&);
  void (*max_pool_gradient)(const PoolGradientRow&);
  void (*avg_pool_gradient)(const PoolGradientRow&);
  const NestKernels* nests;
  const EliminationKernels* elimination;
  const ReflectionKernels* reflections;
  const SmallMatrixKernels* small_matrices;
  const FourierKernels* fourier;
  const SignalKernels* signals;
  ComplexKernels complex;
  FoldKernels folds;
  const SparseKernels* sparse;                               // or null
  void (*silu)(Rows values, int64_t rows, int64_t columns);  // in place
  RowKernel softmax;
  RowKernel log_softmax;
  void (*layer_norm)(const std::byte* from, const Normalization&, std::byte* to, int64_t length,
                     int64_t rows);
};

constexpr int kMostFormulas = 128;

struct Kernels {
  const char* isa;
  std::array<FormulaKernels, kMostFormulas> formulas;
  std::array<std::array<MapKernel, kRealDTypeCount>, kRealDTypeCount> casts;  // from, then to
  std::array<CopyKernel, sizeof(double) + 1> copies;                          // by element size
  std::array<RepeatKernel, sizeof(double) + 1> repeats;
  std::array<std::array<ReduceKernels, kRealDTypeCount>, kReducerCount> reductions;
  std::array<DotKernel, kRealDTypeCount> dots;
  std::array<IntegerRowKernel, kRealDTypeCount> integer_rows;
  std::array<FloatKernels, 2> floats;

  // Copies rows that touch each other past the cache; here `to.stride` counts bytes. Other threads
  // may see them only after finish_streaming.
  void (*stream_rows)(const std::byte* from, Rows to, int64_t rows, int64_t bytes);
  void (*finish_streaming)();
  RandomKernels random;
  SortKernels sorting;
  IndexKernels indexing;
  BoxKernels boxes;
  InstructionKernels instructions;

  const FloatKernels& of(DType dtype) const { return floats[dtype == DType::float64 ? 1 : 0]; }
};

const Kernels& kernels();
const char* available_isas();

}  // namespace ndb::cpu
