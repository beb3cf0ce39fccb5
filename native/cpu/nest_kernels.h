// The kernels that only nests use.
#pragma once

#include "cpu/kernels.h"
#include "cpu/strip_code.h"

namespace ndb::cpu {

// A group is one value for each lane of a pairwise reduction.
constexpr int64_t kGroupBytes = 64;

// What a sum combines: its operand's elements, or else what it works out from two.
enum class SumOf : uint8_t {
  elements,
  products,
  squared_differences,  // along the lanes, the second operand has one element for each line
  all_products,         // a * b, a * a and b * b, which have a result each
};

// The sums of `count` consecutive lines of terms, which are never stored.
struct LineSums {
  SumOf terms;
  const std::byte* a;
  const std::byte* b;
  int64_t length;
  int64_t count;
  bool is_cached;
  std::array<std::byte*, 3> to;
};

struct NestKernels {
  // Gives true if a check may have met a NaN. Some elements are computed twice, so what is stored
  // must not replace an operand.
  bool (*strips)(const StripWork&, std::byte* const* bases);
  // A piece of a line becomes one group.
  std::array<void (*)(const std::byte* from, int64_t length, std::byte* to), kReducerCount> folds;
  // As ReduceKernels::columns, for few rows. It takes no scratch memory.
  std::array<decltype(ReduceKernels::columns), kReducerCount> columns;
  void (*line_sums)(const LineSums&);
  // The squared distance of each of `count` adjacent columns from one column, `centre`.
  void (*distances)(Rows points, Rows centre, int64_t length, int64_t count, std::byte* to);
  // The first extreme of each of the `count` columns of a row-major matrix.
  void (*argmax)(const std::byte* from, int64_t length, int64_t count, int64_t* to);
  decltype(argmax) argmin;
  int64_t strip_bytes;
};

}  // namespace ndb::cpu
