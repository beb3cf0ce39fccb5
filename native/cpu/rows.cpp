// Ops that turn each line along an axis into another of the same length.
#include "cpu/drivers.h"
#include "cpu/lines.h"
#include "ops/formulas/arithmetic.h"

namespace ndb::cpu {
namespace {

// Each total follows from the one before, so the order is the only one there is.
template <class F, class T>
void accumulate(const View& in, const View& out, int axis) {
  const int64_t length = in.shape[axis];
  const int64_t inner = in.shape.from(axis + 1).product();
  parallel_ranges(in.shape.first(axis).product(), 4 * length * inner,
                  [&](int64_t begin, int64_t end) {
                    for (int64_t plane = begin; plane < end; ++plane) {
                      const T* from = in.as<T>() + plane * length * inner;
                      T* to = out.as<T>() + plane * length * inner;
                      if (inner == 1) {
                        T total = to[0] = from[0];
                        for (int64_t at = 1; at < length; ++at)
                          to[at] = total = F::apply(total, from[at]);
                      } else {
                        std::copy_n(from, inner, to);
                        for (int64_t at = inner; at < length * inner; ++at)
                          to[at] = F::apply(to[at - inner], from[at]);
                      }
                    }
                  });
}

}  // namespace

void softmax(const Call& call, RowKernel FloatKernels::* which) {
  const Lines lines(call.inputs[0], call.output,
                    normalize_axis(call.attributes.number("axis"), call.output.rank()));
  const RowKernel kernel = kernels().of(call.output.dtype).*which;
  lines.run(8, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line)
      kernel(lines.in(line), lines.out(line), lines.length());
  });
}

void layer_norm(const Call& call) {
  const Lines lines(call.inputs[0], call.output, call.output.rank() - 1);
  const Held weight = row_major(call.inputs[1].broadcast({lines.length()}));
  const Held bias = row_major(call.inputs[2].broadcast({lines.length()}));
  const auto kernel = kernels().of(call.output.dtype).layer_norm;
  lines.run(4, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      kernel(lines.in(line), {weight.data, bias.data, call.inputs[3].data}, lines.out(line),
             lines.length());
    }
  });
}

void scan(const Call& call, Reducer reducer) {
  const Held in = row_major(call.inputs[0]);
  const int axis = normalize_axis(call.attributes.number("axis"), in.rank());
  with_element_type(in.dtype, [&]<class T>(T) {
    if constexpr (sizeof(T) == 8 || std::is_floating_point_v<T>) {
      (reducer == Reducer::sum ? accumulate<lanes::Add, T>
                               : accumulate<lanes::Multiply, T>)(in, call.output, axis);
    }
  });
}

}  // namespace ndb::cpu
