// Arrays built out of pieces.
#include <numeric>

#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "ops/eager.h"
#include "ops/rules.h"

namespace ndb::cpu {

void iota(const Call& call) {
  auto* out = call.output.as<int64_t>();
  parallel_ranges(call.output.count(), 1,
                  [&](int64_t begin, int64_t end) { std::iota(out + begin, out + end, begin); });
}

void concat(const Call& call) {
  const int axis = normalize_axis(call.attributes.number("axis"), call.output.rank());
  int64_t start = 0;
  for (const View& input : call.inputs) {
    copy_elements(input, call.output.narrowed(axis, start, input.shape[axis]));
    start += input.shape[axis];
  }
}

void update(const Call& call) {
  const View& out = call.output;
  const Placement slice = slice_placement(call.attributes, out);
  copy_elements(call.inputs[0], out);
  copy_elements(call.inputs[1],
                {out.at(slice.offset), out.dtype, call.attributes.list("count"), slice.strides});
}

}  // namespace ndb::cpu
