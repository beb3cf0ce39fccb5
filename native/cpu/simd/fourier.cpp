// Moves lines into panels and out of them, and does the pointwise steps of Fourier transforms.
#include "cpu/simd/butterflies.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

using fourier::Panels;
using fourier::Sheet;

// ---- Into panels ----

// Of one panel.
template <class T>
void load_rows(Sheet<T> from, T* panel, int64_t step) {
  const int64_t reals = from.reals();
  for (int64_t first = 0; first < reals; first += kLanes<T>) {
    const int64_t count = std::min<int64_t>(reals - first, kLanes<T>);
    Vector<T> square[kLanes<T>];
    const T* row = from.data + first;
#pragma GCC unroll 16
    for (int line = 0; line < kLanes<T>; ++line) {
      square[line] = load_some(row, count);
      if (line + 1 < from.lines) row += from.line_stride;
    }
    transpose<T>(square);
#pragma GCC unroll 16
    for (int at = 0; at < kLanes<T>; ++at) {
      if (at < count) store(panel + (first + at) * step * kLanes<T>, square[at]);
    }
  }
}

template <class T>
void load_columns(Sheet<T> from, Panels<T> to, int64_t step) {
  for (int64_t point = 0; point < from.points; ++point) {
    const T* row = from.data + point * from.point_stride;
    T* slot = to.data + point * from.parts * step * kLanes<T>;
    for (int64_t line = 0; line < from.lines; line += kLanes<T>, slot += to.stride) {
      if (from.parts == 2) {
        store_split(slot, load_pairs(row + 2 * line, from.lines - line));
      } else {
        store(slot, load_some(row + line, std::min<int64_t>(from.lines - line, kLanes<T>)));
      }
    }
  }
}

// Of one panel.
template <class T>
void load_scattered(Sheet<T> from, T* panel, int64_t step) {
  for (int64_t point = 0; point < from.points; ++point) {
    for (int64_t part = 0; part < from.parts; ++part, panel += step * kLanes<T>) {
      const T* row = from.data + point * from.point_stride + part;
      store(panel, Vector<T>{});
      for (int64_t line = 0; line < from.lines; ++line) panel[line] = row[line * from.line_stride];
    }
  }
}

template <class T>
void load_sheet(const Sheet<T>& from, Panels<T> to, int64_t step) {
  if (from.line_stride == from.parts) return load_columns(from, to, step);
  const auto load_panel = from.has_dense_lines() ? load_rows<T> : load_scattered<T>;
  for (int64_t line = 0; line < from.lines; line += kLanes<T>)
    load_panel(from.some_lines(line, kLanes<T>), to[line / kLanes<T>], step);
}

// ---- Out of panels ----

template <class T>
void store_rows(const T* panel, const int32_t* slots, T scale, Sheet<T> to) {
  const int64_t reals = to.reals();
  for (int64_t first = 0; first < reals; first += kLanes<T>) {
    const int64_t count = std::min<int64_t>(reals - first, kLanes<T>);
    Vector<T> square[kLanes<T>];
#pragma GCC unroll 16
    for (int at = 0; at < kLanes<T>; ++at)
      square[at] = load(panel + int64_t{slots[at < count ? first + at : 0]} * kLanes<T>) * scale;
    transpose<T>(square);
#pragma GCC unroll 16
    for (int line = 0; line < kLanes<T>; ++line) {
      if (line < to.lines) store_some(to.data + line * to.line_stride + first, count, square[line]);
    }
  }
}

template <class T>
void store_columns(Panels<T> from, const int32_t* slots, T scale, Sheet<T> to) {
  const auto scales = lanes::splat<Vector<T>>(scale);
  for (int64_t point = 0; point < to.points; ++point) {
    T* row = to.data + point * to.point_stride;
    const T* slot = from.data + int64_t{slots[point * to.parts]} * kLanes<T>;
    for (int64_t line = 0; line < to.lines; line += kLanes<T>, slot += from.stride) {
      if (to.parts == 2) {
        store_pairs(row + 2 * line, load_split(slot) * scales, to.lines - line);
      } else {
        store_some(row + line, std::min<int64_t>(to.lines - line, kLanes<T>), load(slot) * scales);
      }
    }
  }
}

template <class T>
void store_scattered(const T* panel, const int32_t* slots, T scale, Sheet<T> to) {
  for (int64_t point = 0; point < to.points; ++point) {
    for (int64_t part = 0; part < to.parts; ++part) {
      T* row = to.data + point * to.point_stride + part;
      const T* slot = panel + int64_t{*slots++} * kLanes<T>;
      for (int64_t line = 0; line < to.lines; ++line)
        row[line * to.line_stride] = slot[line] * scale;
    }
  }
}

template <class T>
void store_sheet(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& to) {
  if (to.line_stride == to.parts) return store_columns(from, slots, scale, to);
  const auto store_panel = to.has_dense_lines() ? store_rows<T> : store_scattered<T>;
  for (int64_t line = 0; line < to.lines; line += kLanes<T>)
    store_panel(from[line / kLanes<T>], slots, scale, to.some_lines(line, kLanes<T>));
}

// ---- Pointwise steps ----

template <class T>
void turn(const fourier::Turn<T>& given) {
  const fourier::Turn<T> job = given;
  for (int64_t first = 0; first < job.points; first += kLanes<T>) {
    Vector<T> re[kLanes<T>], im[kLanes<T>];
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int64_t at = std::min(first + lane, job.points - 1);
      const auto& fine = job.fine[at];
      Points<T> twiddle{load(fine.re + job.first_lane), load(fine.im + job.first_lane)};
      if (job.coarse != nullptr) {
        const Points<T> coarse = in_every_lane(job.coarse[at]);
        twiddle = coarse + coarse * twiddle;
      }
      const Points<T> point =
          load_split(job.panel + int64_t{job.slots[2 * at]} * kLanes<T>) * twiddle;
      re[lane] = point.re;
      im[lane] = point.im;
    }
    T* to = job.to[first / kLanes<T>];
    transpose<T>(re);
#pragma GCC unroll 16
    for (int at = 0; at < kLanes<T>; ++at) store(to + at * kPointSize<T>, re[at]);
    transpose<T>(im);
#pragma GCC unroll 16
    for (int at = 0; at < kLanes<T>; ++at) store(to + at * kPointSize<T> + kLanes<T>, im[at]);
  }
}

// The sum and the difference are the transforms of the even reals and of the odd ones.
template <class V>
NDB_LANE void untangle(Point<V>& low, Point<V>& high, Point<V> twiddle, bool inverse) {
  const V share = lanes::splat<V>(inverse ? 1 : 0.5);
  const Point<V> a = low * share, b = high * share;
  const Point<V> sum{a.re + b.re, a.im - b.im};
  const Point<V> turned = Point<V>{a.re - b.re, a.im + b.im} * twiddle;
  low = sum + turned;
  high = {sum.re - turned.re, turned.im - sum.im};
}

// The first and last frequencies are real, and share a point while they are tangled.
template <class V, class Get, class Put>
NDB_LANE void untangle_ends(int64_t half, bool inverse, const Get& get, const Put& put) {
  const Point<V> first = get(0);
  if (inverse) {
    const V last = get(half).re;
    put(0, {first.re + last, first.re - last});
  } else {
    put(0, {first.re + first.im, V{}});
    put(half, {first.re - first.im, V{}});
  }
}

template <class T>
void untangle_panel(const fourier::Untangling<T>& given, T* panel, const int32_t* slots) {
  const auto [half, twiddles, inverse] = given;
  const auto place = [=](int64_t at) {
    return panel + (slots != nullptr ? slots[2 * at] : 2 * at) * kLanes<T>;
  };
  const auto get = [=](int64_t at) { return load_split(place(at)); };
  const auto put = [=](int64_t at, Points<T> value) { store_split(place(at), value); };
  untangle_ends<Vector<T>>(half, inverse, get, put);
  for (int64_t at = 1; 2 * at <= half; ++at) {
    Points<T> low = get(at), high = get(half - at);
    untangle(low, high, in_every_lane(twiddles[at]), inverse);
    put(at, low);
    put(half - at, high);
  }
}

template <class T>
void untangle_line(const fourier::Untangling<T>& given, const T* from, T* to, int64_t begin,
                   int64_t end) {
  const auto [half, twiddles, inverse] = given;
  const auto get = [=](int64_t at) { return Point<T>{from[2 * at], from[2 * at + 1]}; };
  const auto put = [=](int64_t at, Point<T> value) {
    to[2 * at] = value.re;
    to[2 * at + 1] = value.im;
  };
  if (begin == 0) untangle_ends<T>(half, inverse, get, put);
  int64_t at = std::max<int64_t>(begin, 1);
  // The middle point is its own partner, and its `high` is written last in either loop.
  for (; at + kLanes<T> <= end; at += kLanes<T>) {
    const int64_t opposite = half - at - (kLanes<T> - 1);
    Points<T> low = load_pairs(from + 2 * at);
    Points<T> high = reversed(load_pairs(from + 2 * opposite), kEveryLane<T>);
    untangle(low, high, load_pairs(&twiddles[at].re), inverse);
    store_pairs(to + 2 * at, low);
    store_pairs(to + 2 * opposite, reversed(high, kEveryLane<T>));
  }
  for (; at < end; ++at) {
    Point<T> low = get(at), high = get(half - at);
    untangle(low, high, {twiddles[at].re, twiddles[at].im}, inverse);
    put(at, low);
    put(half - at, high);
  }
}

template <class T>
void multiply(const T* from, Complex<T> scales, const Complex<T>* by, T* to, int64_t points) {
  for (int64_t at = 0; at < points; at += kLanes<T>) {
    const Points<T> given = load_pairs(from + 2 * at, points - at);
    const Points<T> scaled{given.re * scales.re, given.im * scales.im};
    store_pairs(to + 2 * at, scaled * load_pairs(&by[at].re, points - at), points - at);
  }
}

template <class T>
constexpr fourier::TypedKernels<T> kKernels{
    {},      kLanes<T>,         load_sheet<T>,    store_sheet<T>, run_passes<T>,
    turn<T>, untangle_panel<T>, untangle_line<T>, multiply<T>};

}  // namespace

void install_fourier(Kernels& table) {
  for_each_float(table,
                 []<class T>(T, int /*dtype*/, FloatKernels& own) { own.fourier = &kKernels<T>; });
}

}  // namespace ndb::cpu::NDB_ISA
