// Pooling, with channels as lanes.
#include "cpu/simd/bundle.h"
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// A running sum of more taps than this would lose too many digits.
constexpr int64_t kLongestRun = 32;

// Adds runs of values pairwise, holding one partial sum for each set bit of their number.
template <class V>
class PairwiseSum {
 public:
  NDB_LANE void add(V value) {
    run_ = run_ + value;
    if (++count_ % kLongestRun != 0) return;
    for (int64_t runs = count_ / kLongestRun; runs % 2 == 0; runs /= 2)
      run_ = run_ + partials_[--depth_];
    partials_[depth_++] = run_;
    run_ = V{};
  }
  NDB_LANE V total() {
    while (depth_ > 0) run_ = run_ + partials_[--depth_];
    return run_;
  }

 private:
  V run_{};
  int64_t count_ = 0;
  int depth_ = 0;
  V partials_[64];
};

template <class F, class T, class Position>
NDB_LANE void pool_window(const PoolRow& row, Reach reach, Position at, T* out) {
  const T* corner = reinterpret_cast<const T*>(row.image) + reach.offset;
  using V = decltype(at.load(corner));
  const auto each_tap = [&](const auto& visit) {
    for (int64_t line = 0; line < row.row_count; ++line) {
      for (int64_t tap = 0; tap < reach.taps; ++tap)
        visit(at.load(corner + row.row_offsets[line] + tap * row.tap_stride));
    }
  };
  if constexpr (std::is_same_v<F, lanes::Add>) {
    PairwiseSum<V> sum;
    each_tap([&](V value) { sum.add(value); });
    at.store(out, sum.total() / static_cast<T>(row.rows_counted * reach.counted));
  } else {
    // The processor's own maximum may miss a NaN, and give a zero the wrong sign. So the signs are
    // followed apart, and a sum of the values shows any NaN.
    const V lowest = lanes::splat<V>(kNeutral<F>);
    V largest = lowest;
    V sum = lanes::splat<V>(0);
    auto signs = lanes::bits(lowest);
    each_tap([&](V value) {
      largest = lanes::at_least(largest, value);
      sum = sum + value;
      signs = signs & lanes::bits(value);
    });
    largest = lanes::copysign(largest, lanes::bit_cast<V>(signs));
    if (lanes::any<V>(lanes::is_nan(sum))) [[unlikely]]
      each_tap([&](V value) { largest = F::apply(value, largest); });
    at.store(out, largest);
  }
}

template <class F, class T>
[[gnu::flatten]] void pool_row(const PoolRow& given) {
  const PoolRow row = given;  // a local copy, which no store can alias
  auto* out = reinterpret_cast<T*>(row.out);
  for (int64_t pixel = 0; pixel < row.pixel_count; ++pixel, out += row.channels) {
    const Reach reach = row.pixels[pixel];
    for_each_bundle<T, kBundleVectors>(row.channels,
                                       [&](auto at) { pool_window<F>(row, reach, at, out); });
  }
}

// A maximum gives all to the first tap that holds it.
template <class F, class T, bool Overlap, class Position>
NDB_LANE void unpool_window(const PoolGradientRow& given, int64_t pixel, Position at) {
  using V = Vector<T>;
  constexpr bool kAverages = std::is_same_v<F, lanes::Add>;
  const PoolRow& row = given.windows;
  const Reach reach = row.pixels[pixel];
  V left = at.load(reinterpret_cast<const T*>(given.gradient) + pixel * row.channels);
  if constexpr (kAverages) left /= static_cast<T>(row.rows_counted * reach.counted);
  const V result = at.load(reinterpret_cast<const T*>(row.out) + pixel * row.channels);
  for (int64_t line = 0; line < row.row_count; ++line) {
    for (int64_t tap = 0; tap < reach.taps; ++tap) {
      const int64_t offset = reach.offset + row.row_offsets[line] + tap * row.tap_stride;
      V share = left;
      if constexpr (!kAverages) {
        const V value = at.load(reinterpret_cast<const T*>(row.image) + offset);
        const auto chosen = (value == result) | lanes::is_nan(value);
        share = lanes::select(chosen, left, V{});
        left = lanes::select(chosen, V{}, left);
      }
      T* sums = reinterpret_cast<T*>(given.sums) + offset;
      at.store(sums, (Overlap ? at.load(sums) : V{}) + share);
    }
  }
}

template <class F, class T>
[[gnu::flatten]] void unpool_row(const PoolGradientRow& given) {
  const PoolGradientRow row = given;  // a local copy, which no store can alias
  for (int64_t pixel = row.windows.pixel_count - 1; pixel >= 0; --pixel) {
    for_each_vector<T>(row.windows.channels, [&](auto at) {
      row.overlap ? unpool_window<F, T, true>(row, pixel, at)
                  : unpool_window<F, T, false>(row, pixel, at);
    });
  }
}

}  // namespace

void install_pooling(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.max_pool = pool_row<lanes::Maximum, T>;
    own.avg_pool = pool_row<lanes::Add, T>;
    own.max_pool_gradient = unpool_row<lanes::Maximum, T>;
    own.avg_pool_gradient = unpool_row<lanes::Add, T>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
