// Float reductions that compute their commonest terms in registers, as they read the arrays.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ndb::cpu {

// Each has the bits of the elementwise ops and the reduction that it stands for.
enum class Fold : uint8_t {
  sum_of_sizes,       // abs(x)
  sum_of_products,    // x * other
  sum_of_deviations,  // square(x - other), with one `other` for each result
  sum_of_numbers,     // these three put a neutral value in place of NaN
  max_of_numbers,
  min_of_numbers,
};
constexpr int kFoldCount = 6;

struct TermSource {
  const std::byte* x;
  const std::byte* other;  // laid out as `x` or as the results, unless it is shared
  bool is_shared;          // by all lines
};

// As ReduceKernels.
struct TermKernels {
  using Kernel = void (*)(const TermSource& from, int64_t length, int64_t stride, int64_t count,
                          std::byte* to);
  Kernel lines;
  Kernel columns;
};

using FoldKernels = std::array<TermKernels, kFoldCount>;

}  // namespace ndb::cpu
