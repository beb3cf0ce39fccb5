// Correlation, with a result in each lane, and the search that partitioning needs.
#include "cpu/signal_kernels.h"
#include "cpu/simd/install.h"
#include "cpu/simd/key_vector.h"

namespace ndb::cpu::NDB_ISA {

namespace {

constexpr int kSums = 8;
// Taps this far apart meet the same vectors of the signal at any vector width, so a few of them
// share each load. Both numbers are part of the order of summation.
constexpr int kTapDistance = 16;
constexpr int kSharingTaps = 4;

template <class T>
NDB_LANE void add_product(Vector<T>& sum, Vector<T> x, T tap) {
  if constexpr (std::is_floating_point_v<T>) {
    sum = lanes::fma(x, lanes::splat<Vector<T>>(tap), sum);
  } else {
    sum += x * tap;
  }
}

template <class T>
NDB_LANE void add_sharing_taps(const T* x, const T* taps, Vector<T> (&sums)[kSums]) {
  constexpr int kApart = kTapDistance / kLanes<T>;
#pragma GCC unroll 32
  for (int at = 0; at < kSums + (kSharingTaps - 1) * kApart; ++at) {
    Vector<T> some = load(x + at * kLanes<T>);
#ifdef __x86_64__
    asm("" : "+x"(some));  // or the compiler would load it again for each tap
#endif
#pragma GCC unroll 4
    for (int tap = 0; tap < kSharingTaps; ++tap) {
      const int sum = at - tap * kApart;
      if (sum >= 0 && sum < kSums) add_product(sums[sum], some, taps[tap * kTapDistance]);
    }
  }
}

template <class T>
void correlate(const std::byte* signal, const std::byte* filter, int64_t tap_count, std::byte* to,
               int64_t count) {
  constexpr int kWidth = kSums * kLanes<T>;
  constexpr int kGroup = kSharingTaps * kTapDistance;
  static_assert(kWidestCorrelation % kWidth == 0);
  const auto* x = reinterpret_cast<const T*>(signal);
  const auto* taps = reinterpret_cast<const T*>(filter);
  for (auto* out = reinterpret_cast<T*>(to); count > 0;
       count -= kWidth, x += kWidth, out += kWidth) {
    Vector<T> sums[kSums] = {};
    int64_t tap = 0;
    for (; tap + kGroup <= tap_count; tap += kGroup) {
#pragma GCC unroll 1
      for (int64_t at = tap; at < tap + kTapDistance; ++at)
        add_sharing_taps(x + at, taps + at, sums);
    }
    for (; tap < tap_count; ++tap) {
#pragma GCC unroll 8
      for (int sum = 0; sum < kSums; ++sum)
        add_product(sums[sum], load(x + tap + sum * kLanes<T>), taps[tap]);
    }
    if (count >= kWidth) {
#pragma GCC unroll 8
      for (int sum = 0; sum < kSums; ++sum)
        store(out + sum * kLanes<T>, load(out + sum * kLanes<T>) + sums[sum]);
    } else {
      T last[kWidth];
#pragma GCC unroll 8
      for (int sum = 0; sum < kSums; ++sum) store(last + sum * kLanes<T>, sums[sum]);
      for (int64_t at = 0; at < count; ++at) out[at] += last[at];
    }
  }
}

int64_t find_between(const int64_t* keys, int64_t count, int64_t low, int64_t high, int64_t first,
                     int64_t* to) {
  constexpr int kCount = kKeyLanes<int64_t>;
  using V = Keys<int64_t>;
  int64_t found = 0;
  int64_t at = 0;
  if constexpr (kCount > 1) {
    const V none = V{} + kGreatestKey<int64_t>;
    V positions = lane_numbers<int64_t, kCount>() + first;
    for (; at + kCount <= count; at += kCount, positions += kCount) {
      const V some = load_lanes<kCount>(keys + at);
      V wanted = (some >= low) & (some <= high) ? positions : none;
      const int64_t inside = move_lesser_first<int64_t>(wanted, none);
      store_lanes(to + found, wanted);
      found += inside;
    }
  }
  for (; at < count; ++at) {
    to[found] = first + at;
    found += (keys[at] >= low) & (keys[at] <= high);
  }
  return found;
}

template <class T>
constexpr SignalKernels kSignals{correlate<T>, correlate<uint64_t>, find_between};

}  // namespace

void install_signals(Kernels& table) {
  for_each_float(table,
                 []<class T>(T, int /*dtype*/, FloatKernels& own) { own.signals = &kSignals<T>; });
}

}  // namespace ndb::cpu::NDB_ISA
