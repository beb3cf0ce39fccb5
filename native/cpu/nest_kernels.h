// The kernels that only nests use.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// A strip is as many consecutive elements as half the vector registers hold, and at most these
// bytes. It stays in those registers while a list of instructions works on it.
constexpr int64_t kStripBytes = 1024;

enum class StripOp : uint8_t {
  // With an operand.
  load,
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  maximum,
  minimum,
  less,  // gives a mask
  less_equal,
  choose,  // comes in pairs: the operand where the mask is set, and then the one where it is not
  // Without one.
  negative,
  abs,
  square,
  sqrt,
  check,  // for NaN
  keep,   // needs no instruction
  // These leave the strip as it is.
  prefetch,
  store,
  fold,  // stores its sum as the next group of a row, which must be a whole number of strips
};

constexpr int code_of(StripOp op, bool scalar = false) {
  return 2 * static_cast<int>(op) + (scalar ? 1 : 0);
}

// Its operand lies at bases[base] + offset + row * row_bytes + (column's bytes & column_mask).
struct StripInstruction {
  int code;
  int base = 0;
  int64_t offset = 0;
  int64_t row_bytes = 0;
  int64_t column_mask = 0;
};

struct StripWork {
  const StripInstruction* first;
  const StripInstruction* end;  // after a store or a fold
  int64_t rows;
  int64_t columns;
};

// A group is one value for each lane of a pairwise reduction.
constexpr int64_t kGroupBytes = 64;

struct NestKernels {
  // Gives true if a check may have met a NaN. Some elements are computed twice, so what is stored
  // must not replace an operand.
  bool (*strips)(const StripWork&, std::byte* const* bases);
  // A piece of a line becomes one group.
  std::array<void (*)(const std::byte* from, int64_t length, std::byte* to), kReducerCount> folds;
  // As ReduceKernels::columns, for few rows. It takes no scratch memory.
  std::array<decltype(ReduceKernels::columns), kReducerCount> columns;
  // The sums of `count` consecutive lines of products, which are never stored.
  void (*dot_lines)(const std::byte* a, const std::byte* b, int64_t length, int64_t count,
                    std::byte* to);
  // The squared distance of each of `count` adjacent columns from one column, `centre`.
  void (*distances)(Rows points, Rows centre, int64_t length, int64_t count, std::byte* to);
  int64_t strip_bytes;
};

}  // namespace ndb::cpu
