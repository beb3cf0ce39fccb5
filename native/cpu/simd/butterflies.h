// The passes of a forward Fourier transform over a panel.
#pragma once

#include <numbers>

#include "cpu/fourier/kernels.h"
#include "cpu/simd/points.h"

namespace ndb::cpu::NDB_ISA {

// Where one butterfly reads and writes its points.
template <class T>
struct Wings {
  NDB_LANE Points<T> get(int64_t at) const { return load_split(from + at * stride); }
  NDB_LANE void put(int64_t at, Points<T> value) const {
    if (at > 0 && twiddles != nullptr) value = value * in_every_lane(twiddles[at - 1]);
    store_split(to + at * stride, value);
  }

  const T* from;
  T* to;
  int64_t stride;
  const Complex<T>* twiddles;  // null where all are 1
};

template <class T>
NDB_LANE std::array<Points<T>, 4> transform_four(const Wings<T>& wings, int first, int step) {
  const Points<T> a = wings.get(first), c = wings.get(first + 2 * step);
  const Points<T> b = wings.get(first + step), d = wings.get(first + 3 * step);
  return {(a + c) + (b + d), (a - c).minus_i_times(b - d), (a + c) - (b + d),
          (a - c).plus_i_times(b - d)};
}

template <class T>
NDB_LANE void butterfly_of_eight(const Wings<T>& wings) {
  const auto even = transform_four(wings, 0, 2), odd = transform_four(wings, 1, 2);
  const auto diagonal = lanes::splat<Vector<T>>(std::numbers::sqrt2 / 2);
  const Points<T> first = odd[1].minus_i_times(odd[1]), third = odd[3].plus_i_times(odd[3]);
  wings.put(0, even[0] + odd[0]);
  wings.put(4, even[0] - odd[0]);
  wings.put(2, even[2].minus_i_times(odd[2]));
  wings.put(6, even[2].plus_i_times(odd[2]));
  wings.put(1, even[1].plus_product(first, diagonal));
  wings.put(5, even[1].plus_product(first, -diagonal));
  wings.put(3, even[3].plus_product(third, -diagonal));
  wings.put(7, even[3].plus_product(third, diagonal));
}

// Points at opposite angles share a cosine, and their sines differ only in sign.
template <int kMost, class T>
NDB_LANE void odd_butterfly(const Wings<T>& wings, int64_t radix, const Complex<T>* roots) {
  const int64_t half = radix / 2;
  Points<T> sums[kMost / 2], differences[kMost / 2];
  const Points<T> first = wings.get(0);
  Points<T> total = first;
#pragma GCC unroll 3
  for (int64_t at = 0; at < half; ++at) {
    const Points<T> a = wings.get(at + 1), b = wings.get(radix - 1 - at);
    sums[at] = a + b;
    differences[at] = a - b;
    total = total + sums[at];
  }
  wings.put(0, total);
  // Several results at once hide the latency of their sums.
  constexpr int kTogether = std::min(kMost / 2, kVectorRegisters > 16 || kMost <= 7 ? 3 : 2);
  for (int64_t start = 1; start <= half; start += kTogether) {
    Points<T> cosines[kTogether], sines[kTogether];
    int64_t angles[kTogether];
#pragma GCC unroll 3
    for (int own = 0; own < kTogether; ++own) {
      angles[own] = start + own;
      const Points<T> root = in_every_lane(roots[angles[own]]);
      cosines[own] = first.plus_product(sums[0], root.re);
      sines[own] = differences[0] * root.im;
    }
#pragma GCC unroll 2
    for (int64_t at = 1; at < half; ++at) {
#pragma GCC unroll 3
      for (int own = 0; own < kTogether; ++own) {
        const uint64_t angle = angles[own] + start + own;
        angles[own] = static_cast<int64_t>(std::min(angle, angle - radix));
        const Points<T> root = in_every_lane(roots[angles[own]]);
        cosines[own] = cosines[own].plus_product(sums[at], root.re);
        sines[own] = sines[own].plus_product(differences[at], root.im);
      }
    }
#pragma GCC unroll 3
    for (int own = 0; own < kTogether; ++own) {
      if (start + own > half) break;
      wings.put(start + own, cosines[own].plus_i_times(sines[own]));
      wings.put(radix - start - own, cosines[own].minus_i_times(sines[own]));
    }
  }
}

constexpr int kAnyOddRadix = fourier::kLargestRadix;

template <int kRadix, class T>
NDB_LANE void butterfly(const Wings<T>& wings, int64_t radix, const Complex<T>* roots) {
  if constexpr (kRadix == 2) {
    const Points<T> a = wings.get(0), b = wings.get(1);
    wings.put(0, a + b);
    wings.put(1, a - b);
  } else if constexpr (kRadix == 4) {
    const auto results = transform_four(wings, 0, 1);
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) wings.put(at, results[at]);
  } else if constexpr (kRadix == 8) {
    butterfly_of_eight(wings);
  } else {
    odd_butterfly<kRadix>(wings, radix, roots);
  }
}

template <int kRadix, class T>
[[gnu::noinline]] void run_pass(fourier::Pass<T> pass, const T* from, T* to, int64_t points) {
  const int64_t radix = kRadix == kAnyOddRadix ? pass.radix : kRadix;
  const int64_t stride = pass.span * kPointSize<T>;
  for (int64_t block = 0; block < points * kPointSize<T>; block += radix * stride) {
    for (int64_t at = 0; at < pass.span; ++at) {
      const int64_t offset = block + at * kPointSize<T>;
      const Complex<T>* twiddles = at > 0 ? pass.twiddles + (at - 1) * (radix - 1) : nullptr;
      butterfly<kRadix, T>({from + offset, to + offset, stride, twiddles}, radix, pass.roots);
    }
  }
}

template <class T>
void run_pass_of_its_radix(const fourier::Pass<T>& pass, const T* from, T* to, int64_t points) {
  if (pass.radix == 8) return run_pass<8>(pass, from, to, points);
  if (pass.radix == 4) return run_pass<4>(pass, from, to, points);
  if (pass.radix == 2) return run_pass<2>(pass, from, to, points);
  if (pass.radix == 3) return run_pass<3>(pass, from, to, points);
  if (pass.radix == 5) return run_pass<5>(pass, from, to, points);
  if (pass.radix == 7) return run_pass<7>(pass, from, to, points);
  run_pass<kAnyOddRadix>(pass, from, to, points);
}

// Depth first, until a block fits L1.
template <class T>
void run_passes(std::span<const fourier::Pass<T>> passes, const T* from, T* to) {
  constexpr int64_t kPointsInCache = 32768 / sizeof(Points<T>);
  if (passes.empty()) return;
  const fourier::Pass<T>& first = passes.front();
  const int64_t points = first.radix * first.span;
  run_pass_of_its_radix(first, from, to, points);
  if (points <= kPointsInCache) {
    for (const auto& pass : passes.subspan(1)) run_pass_of_its_radix(pass, to, to, points);
    return;
  }
  for (int64_t start = 0; start < points; start += first.span) {
    T* block = to + start * kPointSize<T>;
    run_passes(passes.subspan(1), block, block);
  }
}

}  // namespace ndb::cpu::NDB_ISA
