// The inner loops of Fourier transforms. Lanes only ever hold independent lines or points, so no
// result depends on their number.
#pragma once

#include <span>

#include "core/complex.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

struct FourierKernels {};

namespace fourier {

// The largest prime that has a butterfly, whose cost for each point grows with it.
constexpr int kLargestRadix = 127;

// Lines of real or complex points in an array. The strides count reals.
template <class T>
struct Sheet {
  T* data;
  int64_t parts;  // 1 or 2
  int64_t points, point_stride;
  int64_t lines, line_stride;
  int64_t ahead = 0;  // from each point to one that will soon be wanted, and is prefetched

  int64_t reals() const { return points * parts; }
  bool has_dense_lines() const { return point_stride == parts; }
  Sheet some_lines(int64_t first, int64_t most) const {
    Sheet some = *this;
    some.data += first * line_stride;
    some.lines = std::min(most, lines - first);
    if (ahead == 0) some.ahead = most * line_stride;
    return some;
  }
  Sheet some_points(int64_t first, int64_t most) const {
    Sheet some = *this;
    some.data += first * point_stride;
    some.points = std::min(most, points - first);
    return some;
  }
};

// A panel is a row of vectors, called slots, with a line in each lane. A point takes two slots: its
// real parts, and then its imaginary parts.
template <class T>
struct Panels {
  T* data;
  int64_t stride;  // in reals

  T* operator[](int64_t panel) const { return data + panel * stride; }
};

// One step of decimation in frequency, on blocks of `radix * span` points.
template <class T>
struct Pass {
  int64_t radix, span;
  const Complex<T>* roots;     // all those of order `radix`
  const Complex<T>* twiddles;  // radix - 1 for each butterfly of a block but the first
};

// The twiddles of one point in neighbouring lines. There are as many on every processor.
template <class T>
struct alignas(kRepeatedBytes) LaneTwiddles {
  static constexpr int64_t kLines = kRepeatedBytes / sizeof(T);
  T re[kLines], im[kLines];
};

// The middle of the four-step algorithm: twiddles a panel, and makes each point of it a line.
template <class T>
struct Turn {
  const T* panel;
  const int32_t* slots;  // of each real, in order
  int64_t points;
  const LaneTwiddles<T>* fine;  // for each point
  int64_t first_lane;           // within `fine`
  const Complex<T>* coarse;     // unless null, a twiddle is coarse * (1 + fine)
  Panels<T> to;                 // each takes as many points as there are lanes
};

// Turns the transform of `half` pairs of reals into that of the reals themselves, or back. Points k
// and half - k are combined, and the first of all pairs with one past the end.
template <class T>
struct Untangling {
  int64_t half;
  const Complex<T>* twiddles;  // for each k up to half / 2
  bool inverse;
};

template <class T>
struct TypedKernels : FourierKernels {
  int64_t lanes;
  // Real r of a line has slots[r]. Lanes without a line get numbers of no meaning.
  void (*load)(const Sheet<T>& from, Panels<T> to, const int32_t* slots);
  void (*store)(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& to);
  // Leaves the points in digit-reversed order. Without any pass, the two must be the same panel.
  void (*run_passes)(std::span<const Pass<T>> passes, const T* from, T* to);
  void (*turn)(const Turn<T>& job);
  // The same for the one line `first_lane`, whose points each fill a vector and stay whole.
  void (*turn_vectors)(const Turn<T>& job);
  void (*untangle_panel)(const Untangling<T>& job, T* panel, const int32_t* slots);

  // The rest take dense lines. Between reals and complex points:
  void (*widen)(const T* from, T* to, int64_t points);
  void (*narrow)(const T* from, T* to, int64_t points);
  // These two may work in place.
  void (*untangle_line)(const Untangling<T>& job, const T* from, T* to, int64_t begin, int64_t end);
  // First multiplies each part of `from` by that part of `scales`.
  void (*multiply)(const T* from, Complex<T> scales, const Complex<T>* by, T* to, int64_t points);
};

template <class T>
const TypedKernels<T>& kernels_of() {
  return *static_cast<const TypedKernels<T>*>(kernels().of(dtype_of<T>()).fourier);
}

}  // namespace fourier
}  // namespace ndb::cpu
