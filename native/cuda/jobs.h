// The work that the CUDA library can queue. A job is plain data and is its kernel's argument.
// Pointers are to the GPU's memory, and sizes and strides count elements.
#pragma once

#include "core/dtype.h"
#include "cuda/grid.h"
#include "ops/formula.h"
#include "ops/indexing.h"
#include "ops/random/integer_bounds.h"

namespace ndb::cuda {

constexpr int kWarp = 32;

// Where a kernel reports a value that it refuses. The first to raise it fills in the rest.
struct Fault {
  unsigned raised;
  const char* message;  // on the host; null for an index out of range
  bool index_is_unsigned;
  int axis;
  int64_t index;
  int64_t length;
};

// An operand that is a number from the host, or else is in memory.
struct Parameter {
  const std::byte* data;
  int64_t stride;
  uint64_t bits;
};

// ---- Elementwise work ----

// A chain as a short program. Each thread keeps its values in 16-byte cells of shared memory, so
// one kernel runs any chain. A cell holds four floats or bools, or two numbers of 64 bits, as
// which every integer is held.
struct ChainJob {
  static constexpr int kThreads = 128;
  static constexpr int kCellBytes = 16;
  static constexpr int kMostSlots = 24;  // these fill the 48 KiB that a block may always have
  static constexpr int kMostInputs = 20;
  static constexpr int kMostSteps = 64;
  static constexpr int kMostNumbers = 64;
  static constexpr int kConversion = -1;

  struct Port {
    Strided array;
    DType dtype;
    bool whole;  // every full cell is 16 aligned, consecutive bytes of it
  };

  struct Step {
    int16_t formula;  // a position in kFormulas, or kConversion
    DType first;      // of the first operand
    DType last;       // of the last operand, which is the dtype that a formula works in
    DType dtype;
    uint8_t operands[kMaxArity];  // a slot, or kMostSlots plus a position in `numbers`
    uint8_t slot;
  };

  Grid grid;  // of groups, which are `lanes` neighbours along the innermost axis
  int64_t row_length;
  int lanes;
  int depth;  // groups for each thread
  int slots;
  bool dense;       // there is one axis, and every port is whole
  int input_count;  // input i starts in slot i
  int step_count;
  Fault* fault;
  const char* refusal;
  Port output;  // it takes the last step's result
  Port inputs[kMostInputs];
  Step steps[kMostSteps];
  uint64_t numbers[kMostNumbers];  // each is both halves of a cell
};

struct IotaJob {
  int64_t* out;
  int64_t count;
};

// ---- Work along an axis ----

// A line of `in` and one of `out` start at each position of the grid.
struct Lines {
  Grid grid;
  Strided in;
  Strided out;
  int64_t length;
  int64_t in_step;
  int64_t out_step;
  DType in_dtype;
  DType dtype;
};

// Lines cut into pieces, each of which one thread or one warp takes.
struct Pieces {
  Lines lines;
  Merge merge;
  int team;
  int64_t length;
  Divisor per_line;
  Divisor line_count;
};

// Writes one total for each piece.
struct ReduceJob {
  Pieces pieces;
};

// Writes running totals. A piece continues from `carries`, the running totals of whole pieces.
struct ScanJob {
  Pieces pieces;
  Strided carries;
  int64_t carry_step;
};

struct SoftmaxJob {
  Lines lines;
  bool logarithm;
};

struct LayerNormJob {
  Lines lines;
  Parameter weight;
  Parameter bias;
  Parameter epsilon;
};

// ---- Indexing ----

// offsets[i] is set to, or increased by, the offset that the checked indices[i] stands for.
struct LocateJob {
  const int64_t* indices;
  int64_t* offsets;
  int64_t count;
  bool is_unsigned;
  bool adds;
  int axis;
  int64_t length;
  int64_t stride;
  Fault* fault;
};

// At each position, `choices` names an offset that is added to that in `indexed`.
struct Selection {
  Grid grid;
  Strided indexed;
  Strided choices;
  Strided plain;  // the array that is not indexed
  DType dtype;
  const Fault* fault;  // if there is one and it is raised, nothing is done
};

struct GatherJob {
  Selection selection;
};

// The offsets are sorted, so one thread merges all the values for one element, in their order.
struct ScatterJob {
  Selection selection;
  Merge merge;
  int64_t choice_count;
  const int64_t* offsets;  // all of them, of which a launch's choices may be a part
  const int64_t* origins;  // where each offset stood before the sort
  int64_t origin_stride;   // in the values
};

// ---- Order ----

struct KeysJob {
  const std::byte* values;
  uint64_t* keys;
  int64_t count;
  DType dtype;
  bool descending;
};

// A stable sort by the keys' lowest `bits`. Without scratch, it only says how much it needs.
struct SortJob {
  const uint64_t* keys;
  const int64_t* values;
  uint64_t* sorted_keys;
  int64_t* sorted_values;
  int64_t count;
  int bits;
  std::byte* scratch;
  size_t* scratch_bytes;  // on the host
};

struct SearchJob {
  const std::byte* sorted;
  const std::byte* sought;
  int64_t* out;
  int64_t length;
  int64_t count;
  DType dtype;
  bool right;
};

// Every array is row-major, with a row for each set of boxes.
struct SuppressJob {
  const std::byte* corners;
  const std::byte* scores;
  const int64_t* order;    // best first
  const int64_t* classes;  // or null
  Parameter threshold;
  uint8_t* hidden;  // scratch
  int64_t* out;
  int64_t sets;
  int64_t boxes;
  int64_t limit;
  DType dtype;
};

// ---- Products and windows ----

// A stack of row-major matrices, or of column-major ones if `transposed`.
struct Matrices {
  std::byte* data;
  int64_t pitch;  // between rows, or between columns if `transposed`
  int64_t stack_stride;
  bool transposed;
};

// out = left @ right, where `out` is not transposed.
struct ProductJob {
  Matrices left;
  Matrices right;
  Matrices out;
  int64_t rows;
  int64_t columns;
  int64_t terms;
  int64_t stack;
  DType dtype;
};

// Windows over an image whose channels are innermost. Missing outer axes have length 1.
struct Windows {
  static constexpr int kAxes = 3;

  struct Axis {
    Divisor size;
    Divisor output;
    int64_t input;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
    int64_t image_stride;
  };

  const std::byte* image;
  int64_t sample_stride;
  Axis axes[kAxes];
  DType dtype;
};

// Copies windows from `first` on to the rows of a matrix, each as (group, tap, channel).
struct UnfoldJob {
  Windows windows;
  std::byte* out;
  int64_t first;
  int64_t count;
  Divisor groups;
  Divisor words;  // in one group's channels
  int word_bytes;
};

// Convolution with a thread for each result. The weights are (tap, channel, filter).
struct ConvolveJob {
  Windows windows;
  const std::byte* weights;
  std::byte* out;
  int64_t count;
  Divisor filters;
  Divisor group_filters;
  int64_t group_channels;
};

struct PoolJob {
  Windows windows;
  std::byte* out;
  int64_t count;
  Divisor channels;
  bool average;
  bool count_padding;
};

// A thread for each pixel's channel, which adds up its shares of the windows over it. All the
// arrays are dense, with channels innermost.
struct PoolGradientJob {
  PoolJob pooling;  // `out` holds its results; an average reads neither those nor the image
  const std::byte* gradient;
  std::byte* out;
  int64_t count;
};

// ---- Random numbers ----

struct DrawJob {
  // `places` are those that a shuffle picks: for element i, one from 0 to i.
  // The kinds after those are drawn in float64.
  enum class Kind : uint8_t {
    uniform,
    normal,
    bernoulli,
    poisson,
    integers,
    places,
    exponential,
    gamma,
    beta,
    student,
    binomial
  };

  Kind kind;
  const uint64_t* state;
  int64_t state_stride;
  Parameter parameters[2];
  random::IntegerBounds bounds;
  std::byte* out;
  int64_t count;
  DType dtype;
  Fault* fault;  // null if the host has checked the parameters
  const char* refusal;
};

// The permutation that a shuffle reaches, from its places and from those sorted with their steps.
struct ShuffleJob {
  const int64_t* places;
  const int64_t* sorted_places;
  const int64_t* sorted_steps;
  int64_t* out;
  int64_t count;
};

}  // namespace ndb::cuda
