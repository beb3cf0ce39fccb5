// Correlation, straight from its definition. Taps are summed in blocks, whose sums are added in
// order.
#include <cmath>

#include "core/host_memory.h"
#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/dot.h"
#include "cpu/kernels.h"
#include "cpu/signals.h"
#include "ops/layout.h"

namespace ndb::cpu {
namespace {

// Results that go through the taps together. Fewer pay for more calls; more need more stack.
constexpr int64_t kBlockResults = 512;
// So few results of a long filter would leave lanes idle, and are each a product of two vectors.
constexpr int64_t kMostDots = 32;
constexpr int64_t kShortestDot = 128;
// A vector of multiply-adds counts as one simple operation.
constexpr int64_t kTapsPerWork = 8;

// One line of the stack.
template <class T>
struct Correlation {
  const T* x;
  int64_t length;
  const T* taps;
  int64_t tap_count;
  int64_t start;
  T* out;

  void by_dot(int64_t result) const {
    const int64_t first = std::max<int64_t>(-(start + result), 0);
    const int64_t terms = std::min(tap_count, length - (start + result)) - first;
    out[result] = 0;
    if (terms <= 0) return;
    const auto view = [](const T* data, const Dims& shape) {
      return View(reinterpret_cast<std::byte*>(const_cast<T*>(data)), dtype_of<T>(), shape,
                  Dims::filled(shape.size(), 1));
    };
    dot(view(x + (start + result + first), {terms}), view(taps + first, {terms}),
        view(out + result, {}));
    report_loop_work(terms / kTapsPerWork);
  }

  void by_lanes(CorrelationKernel kernel, int64_t begin, int64_t end) const {
    std::fill(out + begin, out + end, 0);
    const int64_t first_tap = std::max<int64_t>(1 - (start + end), 0) / kBlockTerms * kBlockTerms;
    const int64_t end_tap = std::min(tap_count, length - (start + begin));
    for (int64_t tap = first_tap; tap < end_tap; tap += kBlockTerms) {
      const int64_t terms = std::min(kBlockTerms, tap_count - tap);
      // The other results have none of these taps inside the signal.
      const int64_t first = std::max(begin, 1 - (start + tap + terms));
      const int64_t count = std::min(end, length - (start + tap)) - first;
      if (count <= 0) continue;
      add_block(kernel, start + first + tap, {taps + tap, taps + tap + terms},
                {out + first, out + first + count});
      report_loop_work(count * terms / kTapsPerWork);
    }
  }

  // The first tap of the first sum meets x[offset].
  void add_block(CorrelationKernel kernel, int64_t offset, std::span<const T> block,
                 std::span<T> sums) const {
    const int64_t reach = round_up(std::ssize(sums), kWidestCorrelation) + std::ssize(block) - 1;
    const int64_t low = std::max<int64_t>(-offset, 0);
    const int64_t high = std::min(reach, length - offset);
    const auto run = [&](const T* from) {
      kernel(reinterpret_cast<const std::byte*>(from),
             reinterpret_cast<const std::byte*>(block.data()), std::ssize(block),
             reinterpret_cast<std::byte*>(sums.data()), std::ssize(sums));
    };
    if (low == 0 && high == reach) return run(x + offset);
    if (std::ranges::all_of(block, [](T tap) { return std::isfinite(tap); })) {
      alignas(kAlignment) std::array<T, kBlockResults + kBlockTerms> padded;
      std::fill(padded.data(), padded.data() + low, 0);
      std::copy(x + (offset + low), x + (offset + high), padded.data() + low);
      std::fill(padded.data() + high, padded.data() + reach, 0);
      return run(padded.data());
    }
    // Zeros of padding would turn such a tap into NaN, in sums that it has no part in.
    for (int64_t tap = 0; tap < std::ssize(block); ++tap) {
      const int64_t stop = std::min(std::ssize(sums), high - tap);
      for (int64_t at = std::max<int64_t>(low - tap, 0); at < stop; ++at)
        sums[at] += x[offset + at + tap] * block[tap];
    }
  }
};

template <class T>
void correlate_lines(const Call& call, CorrelationKernel kernel) {
  const Held x = row_major(call.inputs[0]);
  const Held taps = row_major(call.inputs[1]);
  const int64_t length = x.shape.back();
  const int64_t tap_count = taps.shape.back();
  const int64_t count = call.output.shape.back();
  const int64_t start = call.attributes.number("start");
  const int64_t terms = std::min(length, tap_count);
  const bool takes_dots = count <= kMostDots && terms >= kShortestDot;
  const int64_t step = takes_dots ? 1 : kBlockResults;
  const int64_t pieces = divide_up(count, step);
  const auto run_pieces = [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t line = piece / pieces;
      const int64_t first = piece % pieces * step;
      const Correlation<T> own{x.as<T>() + line * length,
                               length,
                               taps.as<T>() + line * tap_count,
                               tap_count,
                               start,
                               call.output.as<T>() + line * count};
      takes_dots ? own.by_dot(first) : own.by_lanes(kernel, first, std::min(first + step, count));
    }
  };
  parallel_ranges(call.output.count() / count * pieces,
                  std::min(step, count) * (1 + terms / kTapsPerWork), run_pieces);
}

}  // namespace

void correlate(const Call& call) {
  const DType dtype = call.output.dtype;
  const SignalKernels& table = *kernels().of(dtype).signals;
  if (!is_float(dtype)) return correlate_lines<int64_t>(call, table.correlate_integers);
  with_float_type(dtype, [&]<class T>(T) { correlate_lines<T>(call, table.correlate); });
}

}  // namespace ndb::cpu
