// A chain on the host whose inputs and output may be complex.
#pragma once

#include "ops/backend.h"

namespace ndb::host {

class ComplexChain {
 public:
  virtual ~ComplexChain() = default;
  // The inputs broadcast to the output, which is not empty. One may be the output itself, but must
  // not otherwise overlap it.
  virtual void run(std::span<const View> inputs, const View& output) const = 0;
};

// Only `real_part` and `imag_part` read a complex input, and only a last `from_parts` gives a
// complex value. The first `given` inputs stand for those of a run, and the rest are numbers.
std::unique_ptr<ComplexChain> prepare_complex(const Chain& chain, size_t given);

// The formula of this name, straight on contiguous rows and numbers. For any other formula or
// operands it does nothing, and gives false.
bool run_interleaved(std::string_view formula, std::span<const View> inputs, const View& output);

// The bits of `sum(left * right)`, for contiguous arrays of one dtype that are not empty.
void complex_dot(const View& left, const View& right, bool conjugates_left, const View& out);

}  // namespace ndb::host
