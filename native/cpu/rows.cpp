// Ops that turn each line along an axis into another of the same length.
#include "core/traversal.h"
#include "cpu/drivers.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "ops/formulas/arithmetic.h"
#include "ops/formulas/ordering.h"

namespace ndb::cpu {
namespace {

// Rows at least this long repay a call of the elementwise kernel for each.
constexpr int64_t kLongRow = 16;

// Few elements set a record, so a branch is faster than waiting for the whole formula.
template <class F>
struct Record : F {
  template <class T>
  static T apply(T record, T x) {
    const bool loses = std::is_same_v<F, lanes::Maximum> ? x < record : x > record;
    if (loses) [[likely]] {
      return record;
    }
    return F::apply(record, x);
  }
};

template <class F>
constexpr bool kIsRecord = false;
template <class F>
constexpr bool kIsRecord<Record<F>> = true;

// Scans of `Count` lines that start `apart`, together, since each total waits for the one before.
template <int Count, class F, class T>
void scan_lines(const T* from, T* to, int64_t length, int64_t step, int64_t apart) {
  std::array<T, Count> totals;
#pragma GCC unroll 4
  for (int line = 0; line < Count; ++line) to[line * apart] = totals[line] = from[line * apart];
  for (int64_t at = step; at < length * step; at += step) {
#pragma GCC unroll 4
    for (int line = 0; line < Count; ++line)
      to[line * apart + at] = totals[line] = F::apply(totals[line], from[line * apart + at]);
  }
}

template <class F, class T>
void scan_lines(const T* from, T* to, int64_t length, int64_t step, int64_t apart, int64_t count) {
  for (; count >= 4; count -= 4, from += 4 * apart, to += 4 * apart)
    scan_lines<4, F>(from, to, length, step, apart);
  if (count == 3) scan_lines<3, F>(from, to, length, step, apart);
  if (count == 2) scan_lines<2, F>(from, to, length, step, apart);
  if (count == 1) scan_lines<1, F>(from, to, length, step, apart);
}

// Where nothing rounds, each piece of a long line may start from the total of those before it.
template <class F, class T>
void scan_by_pieces(Reducer reducer, const View& in, T* out) {
  const int64_t whole = in.count() / kLongestColumns;
  const T neutral = reducer == Reducer::sum ? 0 : reducer == Reducer::product ? 1 : *in.as<T>();
  std::vector<T> starts(whole + 1, neutral);
  reduce_last_axis(reducer, {in.laid_out({whole, kLongestColumns}, {kLongestColumns, 1})},
                   {reinterpret_cast<std::byte*>(&starts[1]), in.dtype, {whole}, {1}});
  scan_lines<1, F>(starts.data(), starts.data(), whole + 1, 1, 0);
  parallel_ranges(whole + 1, kLongestColumns, [&](int64_t begin, int64_t end) {
    const T* const from = in.as<T>();
    T* const to = out;
    T total = starts[begin];
    const int64_t stop = std::min(end * kLongestColumns, in.count());
#pragma GCC unroll 4
    for (int64_t at = begin * kLongestColumns; at < stop; ++at)
      to[at] = total = F::apply(total, from[at]);
  });
}

// Each total follows from the one before, so the order is the only one there is.
template <class F, class T>
void accumulate(Reducer reducer, const View& in, const View& out, int axis) {
  static const Op& op = op_named(F::name);
  const int64_t length = in.shape[axis];
  int64_t planes = 1;
  int64_t inner = 1;
  for (int other = 0; other < in.rank(); ++other) {
    if (other != axis) (other < axis ? planes : inner) *= in.shape[other];
  }
  if constexpr (std::is_integral_v<T> || kIsRecord<F>) {
    if (planes * inner == 1 && length >= 8 * kLongestColumns && thread_count() > 1)
      return scan_by_pieces<F>(reducer, in, out.as<T>());
  }
  const auto run_plane = [&](const T* from, T* to) {
    if (inner < kLongRow) return scan_lines<F>(from, to, length, inner, 1, inner);
    std::copy_n(from, inner, to);
    const MapKernel kernel = kernels().formulas[op.formula].by_dtype[index_of(in.dtype)];
    for (int64_t at = inner; at < length * inner; at += inner) {
      const std::array<Stream, 2> operands{
          {{reinterpret_cast<const std::byte*>(to + at - inner), false},
           {reinterpret_cast<const std::byte*>(from + at), false}}};
      kernel(operands.data(), reinterpret_cast<std::byte*>(to + at), inner);
    }
  };
  parallel_ranges(planes, 4 * length * inner, [&](int64_t begin, int64_t end) {
    const T* from = in.as<T>() + begin * length * inner;
    T* to = out.as<T>() + begin * length * inner;
    if (inner == 1) return scan_lines<F>(from, to, length, 1, length, end - begin);
    for (int64_t plane = 0; plane < end - begin; ++plane)
      run_plane(from + plane * length * inner, to + plane * length * inner);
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
      constexpr std::array kByReducer{accumulate<lanes::Add, T>, accumulate<lanes::Multiply, T>,
                                      accumulate<Record<lanes::Maximum>, T>,
                                      accumulate<Record<lanes::Minimum>, T>};
      kByReducer[static_cast<int>(reducer)](reducer, in, call.output, axis);
    }
  });
}

}  // namespace ndb::cpu
