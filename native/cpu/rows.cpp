// Ops that turn each line along an axis into another of the same length.
#include "core/traversal.h"
#include "cpu/drivers.h"
#include "cpu/lines.h"
#include "ops/formulas/arithmetic.h"

namespace ndb::cpu {
namespace {

// Rows at least this long repay a call of the elementwise kernel for each.
constexpr int64_t kLongRow = 16;

// Each total follows from the one before, so the order is the only one there is.
template <class F, class T>
void accumulate(const View& in, const View& out, int axis) {
  static const Op& op = op_named(F::name);
  const int64_t length = in.shape[axis];
  int64_t planes = 1;
  int64_t inner = 1;
  for (int other = 0; other < in.rank(); ++other) {
    if (other != axis) (other < axis ? planes : inner) *= in.shape[other];
  }
  const auto run_plane = [&](const T* from, T* to) {
    if (inner == 1) {
      T total = to[0] = from[0];
      for (int64_t at = 1; at < length; ++at) to[at] = total = F::apply(total, from[at]);
      return;
    }
    std::copy_n(from, inner, to);
    if (inner < kLongRow) {
      for (int64_t at = inner; at < length * inner; ++at)
        to[at] = F::apply(to[at - inner], from[at]);
      return;
    }
    const MapKernel kernel = kernels().formulas[op.formula].by_dtype[index_of(in.dtype)];
    for (int64_t at = inner; at < length * inner; at += inner) {
      const std::array<Stream, 2> operands{
          {{reinterpret_cast<const std::byte*>(to + at - inner), false},
           {reinterpret_cast<const std::byte*>(from + at), false}}};
      kernel(operands.data(), reinterpret_cast<std::byte*>(to + at), inner);
    }
  };
  parallel_ranges(planes, 4 * length * inner, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane)
      run_plane(in.as<T>() + plane * length * inner, out.as<T>() + plane * length * inner);
  });
}

// A layer's weight or bias, with an element for each position in a line.
Held along_line(const View& setting, int64_t length) {
  return consecutive_count(setting) == length ? Held(setting)
                                              : row_major(setting.broadcast({length}));
}

}  // namespace

void softmax(const Call& call, RowKernel FloatKernels::* which) {
  const Lines lines(call.inputs[0], call.output,
                    normalize_axis(call.attributes.number("axis"), call.output.rank()));
  const RowKernel kernel = kernels().of(call.output.dtype).*which;
  lines.run(8, [&](int64_t begin, int64_t end) {
    kernel(lines.in(begin), lines.out(begin), lines.length(), end - begin);
  });
}

void layer_norm(const Call& call) {
  const Lines lines(call.inputs[0], call.output, call.output.rank() - 1);
  const Held weight = along_line(call.inputs[1], lines.length());
  const Held bias = along_line(call.inputs[2], lines.length());
  const auto kernel = kernels().of(call.output.dtype).layer_norm;
  lines.run(4, [&](int64_t begin, int64_t end) {
    kernel(lines.in(begin), {weight.data, bias.data, call.inputs[3].data}, lines.out(begin),
           lines.length(), end - begin);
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
