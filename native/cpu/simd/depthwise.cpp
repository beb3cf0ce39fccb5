// Depthwise convolution with the usual filters. Neighbouring windows share most of their pixels, so
// each pixel is loaded once for all the windows of a tile that hold it.
#include "cpu/simd/bundle.h"
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T, int Taps, int Stride>
class Slide {
 public:
  // The last tile overlaps the one before it.
  [[gnu::flatten]] static void run(const SlidingLine& line) {
    for (int64_t end = kSlidingWindows; end < line.windows + kSlidingWindows;
         end += kSlidingWindows) {
      const int64_t first = (end < line.windows ? end : line.windows) - kSlidingWindows;
      Pixels pixels[kMostSlidingLines];
      for (int64_t y = 0; y < line.line_count; ++y) list_pixels(line, y, first, pixels[y]);
      for_each_bundle<T, kVectorRegisters / 16>(
          line.finish.columns, [&](auto channels) { run_tile(line, pixels, first, channels); });
    }
  }

 private:
  using Addresses = Vector<int64_t>;
  static constexpr int kSpan = (kSlidingWindows - 1) * Stride + Taps;
  using Pixels = const T * [kSpan + kLanes<int64_t> - 1];

  NDB_LANE static void list_pixels(const SlidingLine& line, int64_t y, int64_t first_window,
                                   Pixels& pixels) {
    const int64_t length = line.lines[y] != nullptr ? line.length : 0;
    const int64_t step = line.pixel_stride * int64_t{sizeof(T)};
    const int64_t first = first_window * Stride - line.before;
    const int64_t start = reinterpret_cast<intptr_t>(line.lines[y]) + first * step;
    const Addresses zeros = Addresses{} + reinterpret_cast<intptr_t>(line.zeros);
    Addresses lane_numbers;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes<int64_t>; ++lane) lane_numbers[lane] = lane;
    const Addresses starts = start + lane_numbers * step;
#pragma GCC unroll 16
    for (int pixel = 0; pixel < kSpan; pixel += kLanes<int64_t>) {
      const Addresses x = lane_numbers + (first + pixel);
      const Addresses listed = (x >= 0) & (x < length) ? starts + pixel * step : zeros;
      __builtin_memcpy(static_cast<void*>(pixels + pixel), &listed, sizeof listed);
    }
  }

  // The processor does not foresee a walk down several lines in steps of a pixel. So each tile
  // fetches its share of the lines that come next, in the order of their addresses.
  template <int Bytes>
  NDB_LANE static void prefetch_next_lines(const SlidingLine& line, int64_t first,
                                           int64_t channel) {
    const int64_t done =
        (first * line.finish.columns + channel * kSlidingWindows) * Stride * Stride;
    const std::byte* last = line.lines[line.line_count - 1];
    if (last == nullptr) return;
    const std::byte* next = last + (line.length * line.pixel_stride + done) * sizeof(T);
#pragma GCC unroll 64
    for (int at = 0; at < Bytes * kSlidingWindows * Stride * Stride; at += 64)
      __builtin_prefetch(next + at, 0, 2);
  }

  NDB_LANE static void run_tile(const SlidingLine& line, const Pixels* pixels, int64_t first,
                                auto channels) {
    using V = decltype(channels.load(nullptr));
    prefetch_next_lines<sizeof(V)>(line, first, channels.at);
    V sums[kSlidingWindows] = {};
    const auto each = [&](const auto& body) {
#pragma GCC unroll 8
      for (int window = 0; window < kSlidingWindows; ++window) body(sums[window], window);
    };

    const Finish& finish = line.finish;
    const int64_t corner = channels.at & -line.panel_width;
    const int64_t left = ((finish.columns + kLanes<T> - 1) & -kLanes<T>)-corner;
    const int64_t stride = left < line.panel_width ? left : line.panel_width;
    const T* weights = reinterpret_cast<const T*>(line.weights) + corner * line.line_count * Taps +
                       channels.at - corner;
    for (int64_t y = 0; y < line.line_count; ++y, weights += Taps * stride) {
      V filter[Taps];
#pragma GCC unroll 8
      for (int tap = 0; tap < Taps; ++tap)
        filter[tap] = load_bundle<sizeof(V) / kVectorBytes>(weights + tap * stride);
#pragma GCC unroll 32
      for (int pixel = 0; pixel < kSpan; ++pixel) {
        const V value = channels.load(pixels[y][pixel]);
        each([&](V& sum, int window) {
          const int tap = pixel - window * Stride;
          if (tap >= 0 && tap < Taps) sum = lanes::fma(value, filter[tap], sum);
        });
      }
    }

#pragma GCC unroll 1
    for (int addend = 0; addend < finish.addend_count; ++addend) {
      const Rows rows = finish.addends[addend];
      each([&](V& sum, int window) { sum = sum + channels.load(row_of<T>(rows, first + window)); });
    }
    activate<V>(finish.activation,
                [&](const auto& apply) { each([&](V& sum, int) { apply(sum); }); });
    const Rows out = finish.out;
    each([&](V& sum, int window) { channels.store(row_of<T>(out, first + window), sum); });
  }
};

template <class T, int Taps>
constexpr std::array kByStride{Slide<T, Taps, 1>::run, Slide<T, Taps, 2>::run};

}  // namespace

void install_depthwise(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.sliding = {kByStride<T, 3>, kByStride<T, 5>, kByStride<T, 7>};
  });
}

}  // namespace ndb::cpu::NDB_ISA
