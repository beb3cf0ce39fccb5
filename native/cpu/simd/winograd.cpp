// The transforms of Winograd's F(m x m, 3 x 3), with channels as lanes. Each is one small matrix,
// applied down the columns of a patch and then along its rows.
#include <algorithm>
#include <limits>

#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class V>
NDB_LANE V times(double factor, V x) {
  return lanes::splat<V>(factor) * x;
}

template <class V>
NDB_LANE V times_plus(double factor, V x, V addend) {
  return lanes::fma(lanes::splat<V>(factor), x, addend);
}

// Evaluates at 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  template <class V>
  NDB_LANE static void of_input(const V* d, V* t) {
    t[0] = d[0] - d[2];
    t[1] = d[1] + d[2];
    t[2] = d[2] - d[1];
    t[3] = d[1] - d[3];
  }
  template <class V>
  NDB_LANE static void of_weights(const V* g, V* u) {
    u[0] = g[0];
    u[1] = times(0.5, (g[0] + g[2]) + g[1]);
    u[2] = times(0.5, (g[0] + g[2]) - g[1]);
    u[3] = g[2];
  }
  template <class V>
  NDB_LANE static void of_products(const V* m, V* y) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = (m[1] - m[2]) - m[3];
  }
};

// Evaluates at 0, ±kA, ±kB and infinity. These points lose fewer digits than ±1 and ±2, and their
// powers are still exact.
struct FourOutputs {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr double kA = 0.75;
  static constexpr double kB = 1.5;
  static constexpr double kAA = kA * kA;
  static constexpr double kBB = kB * kB;

  template <class V>
  NDB_LANE static void of_input(const V* d, V* t) {
    t[0] = times_plus(kAA * kBB, d[0], times_plus(-kAA - kBB, d[2], d[4]));
    plus_and_minus(times_plus(-kBB, d[2], d[4]), kA, times_plus(-kBB, d[1], d[3]), t + 1);
    plus_and_minus(times_plus(-kAA, d[2], d[4]), kB, times_plus(-kAA, d[1], d[3]), t + 3);
    t[5] = times_plus(kAA * kBB, d[1], times_plus(-kAA - kBB, d[3], d[5]));
  }
  template <class V>
  NDB_LANE static void of_weights(const V* g, V* u) {
    u[0] = times(1 / (kAA * kBB), g[0]);
    plus_and_minus(times_plus(kAA, g[2], g[0]), kA, g[1], u + 1);
    plus_and_minus(times_plus(kBB, g[2], g[0]), kB, g[1], u + 3);
    for (const int point : {1, 2}) u[point] = times(1 / (2 * kAA * (kAA - kBB)), u[point]);
    for (const int point : {3, 4}) u[point] = times(1 / (2 * kBB * (kBB - kAA)), u[point]);
    u[5] = g[2];
  }
  template <class V>
  NDB_LANE static void of_products(const V* m, V* y) {
    const V even_a = m[1] + m[2];
    const V odd_a = m[1] - m[2];
    const V even_b = m[3] + m[4];
    const V odd_b = m[3] - m[4];
    y[0] = (m[0] + even_a) + even_b;
    y[1] = times_plus(kA, odd_a, times(kB, odd_b));
    y[2] = times_plus(kAA, even_a, times(kBB, even_b));
    y[3] = times_plus(kAA * kA, odd_a, times_plus(kBB * kB, odd_b, m[5]));
  }

 private:
  template <class V>
  NDB_LANE static void plus_and_minus(V even, double point, V odd, V* pair) {
    pair[0] = times_plus(point, odd, even);
    pair[1] = times_plus(-point, odd, even);
  }
};

// Applies a transform from `In` to `Out` values along both axes of a patch.
template <int In, int Out, class V, class Read, class Transform, class Write>
NDB_LANE void both_ways(const Read& read, const Transform& transform, const Write& write) {
  V halfway[In][Out];
#pragma GCC unroll 6
  for (int column = 0; column < In; ++column) {
    V line[In];
#pragma GCC unroll 6
    for (int row = 0; row < In; ++row) line[row] = read(row * In + column);
    transform(line, halfway[column]);
  }
#pragma GCC unroll 6
  for (int row = 0; row < Out; ++row) {
    V line[In];
    V result[Out];
#pragma GCC unroll 6
    for (int column = 0; column < In; ++column) line[column] = halfway[column][row];
    transform(line, result);
#pragma GCC unroll 6
    for (int column = 0; column < Out; ++column) write(row, column, result[column]);
  }
}

// A transform mixes all of a patch's pixels, so each output gets the rounding error of the largest,
// and any infinity or NaN, even from outside its own window. This finds the patches where that
// matters.
//
// A value's size is its bits without the sign, which grow as its logarithm does, plus its channel's
// scale, which says how much smaller that channel's weights are than the largest.
template <class F, class T>
class Outliers {
 public:
  static void scales_of(const std::byte* weights, int64_t outputs, int64_t channels,
                        std::byte* to) {
    const T* weight = reinterpret_cast<const T*>(weights);
    Size* scales = reinterpret_cast<Size*>(to);
    std::fill_n(scales, channels, 0);
    for (int64_t output = 0; output < outputs; ++output) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int tap = 0; tap < 9; ++tap)
          scales[channel] = std::max(scales[channel], lanes::bits(lanes::abs(*weight++)));
      }
    }
    const Size largest = *std::max_element(scales, scales + channels);
    for (int64_t channel = 0; channel < channels; ++channel)
      scales[channel] = std::max(scales[channel] - largest, kLeastScale);
  }

  [[gnu::flatten]] static bool suits(const std::byte* const* pixels, int64_t channels,
                                     const std::byte* scales, const Patch& patch) {
    const Size largest = largest_of(pixels, channels, scales);
    if (largest >= kTooLarge) return false;
    const auto is_large = [&](int row, int column) {
      return reaches(pixels[row * F::kPoints + column], channels, scales, largest - kWidestSpread);
    };
    // Each window has one of the middle pixels.
    constexpr int kLow = 2;
    constexpr int kHigh = std::max(kLow, F::kOutputs - 1);
    if (is_large(kLow, kLow) && (kLow == kHigh || (is_large(kLow, kHigh) && is_large(kHigh, kLow) &&
                                                   is_large(kHigh, kHigh))))
      return true;
    for (int top = 0; top < patch.height; ++top) {
      for (int left = 0; left < patch.width; ++left) {
        int tap = 0;
        while (tap < 9 && !is_large(top + tap / 3, left + tap % 3)) ++tap;
        if (tap == 9) return false;
      }
    }
    return true;
  }

 private:
  using V = Vector<T>;
  using Size = lanes::Bits<T>;
  using Sizes = lanes::Bits<V>;

  static constexpr Size kDoubling = Size{1} << (std::numeric_limits<T>::digits - 1);
  // Between the patch's largest value and each window's. More lets an output lose more bits; less
  // sends patches of ordinary photographs to the slower method.
  static constexpr Size kWidestSpread = 6 * kDoubling;
  static constexpr Size kLeastScale = -30 * kDoubling;
  // Even at the least scale, this is passed by NaN, and by a value that a transform could overflow.
  static constexpr Size kTooLarge =
      (2 * std::numeric_limits<T>::max_exponent - 9) * kDoubling + kLeastScale;

  NDB_LANE static Sizes larger(Sizes a, Sizes b) { return a > b ? a : b; }

  NDB_LANE static Sizes bits_at(auto at, const std::byte* row) {
    return lanes::bits(at.load(reinterpret_cast<const T*>(row)));
  }
  NDB_LANE static Sizes sizes_at(auto at, const std::byte* pixel) {
    return bits_at(at, pixel) & std::numeric_limits<Size>::max();
  }

  NDB_LANE static Size largest_of(const std::byte* const* pixels, int64_t channels,
                                  const std::byte* scales) {
    Sizes by_lane{};
    for_each_vector<T>(channels, [&](auto at) {
      Sizes by_column[F::kPoints] = {};
#pragma GCC unroll 36
      for (int pixel = 0; pixel < F::kPoints * F::kPoints; ++pixel) {
        Sizes& column = by_column[pixel % F::kPoints];
        column = pixel < F::kPoints ? sizes_at(at, pixels[pixel])
                                    : larger(column, sizes_at(at, pixels[pixel]));
      }
#pragma GCC unroll 6
      for (int column = 1; column < F::kPoints; ++column)
        by_column[0] = larger(by_column[0], by_column[column]);
      by_lane = larger(by_lane, by_column[0] + bits_at(at, scales));
    });
    Size largest = 0;
    for (int lane = 0; lane < kLanes<T>; ++lane) largest = std::max<Size>(largest, by_lane[lane]);
    return largest;
  }

  // Lanes past the end have a size of 0, as the channel with the largest weights has at least.
  NDB_LANE static bool reaches(const std::byte* pixel, int64_t channels, const std::byte* scales,
                               Size size) {
    bool found = false;
    for_each_vector<T>(channels, [&](auto at) {
      found = found || lanes::any<V>(sizes_at(at, pixel) + bits_at(at, scales) >= size);
    });
    return found;
  }
};

template <class F, class T>
struct Transforms {
  using V = Vector<T>;

  [[gnu::flatten]] static void of_input(const std::byte* const* pixels, int64_t channels,
                                        Rows points) {
    for_each_vector<T>(channels, [&](auto at) {
      both_ways<F::kPoints, F::kPoints, V>(
          [&](int pixel) { return at.load(reinterpret_cast<const T*>(pixels[pixel])); },
          [](const V* from, V* to) { F::of_input(from, to); },
          [&](int row, int column, V value) {
            at.store(row_of<T>(points, row * F::kPoints + column), value);
          });
    });
  }

  [[gnu::flatten]] static void of_weights(Rows taps, int64_t length, Rows points) {
    for (int64_t at = 0; at < length; at += kLanes<T>) {
      both_ways<3, F::kPoints, V>([&](int tap) { return load(row_of<T>(taps, tap) + at); },
                                  [](const V* from, V* to) { F::of_weights(from, to); },
                                  [&](int row, int column, V value) {
                                    store(row_of<T>(points, row * F::kPoints + column) + at, value);
                                  });
    }
  }

  [[gnu::flatten]] static void of_products(Rows points, const Patch& given,
                                           const Finish& given_finish) {
    // Local copies, which no store can alias.
    const Patch patch = given;
    const Finish finish = given_finish;
    for_each_vector<T>(finish.columns, [&](auto at) {
      V results[F::kOutputs][F::kOutputs];
      both_ways<F::kPoints, F::kOutputs, V>(
          [&](int point) { return load(row_of<T>(points, point) + at.at); },
          [](const V* from, V* to) { F::of_products(from, to); },
          [&](int row, int column, V value) { results[row][column] = value; });
      for (int64_t row = 0; row < patch.height; ++row) {
        for (int64_t column = 0; column < patch.width; ++column) {
          finish_vector<T>(finish, patch.first_pixel + row * patch.image_width + column, at,
                           results[row][column]);
        }
      }
    });
  }

  static constexpr WinogradKernels kKernels{Outliers<F, T>::suits, Outliers<F, T>::scales_of,
                                            of_input, of_weights, of_products};
};

}  // namespace

void install_winograd(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.two_outputs = Transforms<TwoOutputs, T>::kKernels;
    own.four_outputs = Transforms<FourOutputs, T>::kKernels;
  });
}

}  // namespace ndb::cpu::NDB_ISA
