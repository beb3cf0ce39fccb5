// Moves lines into panels and out of them, and does the pointwise steps of Fourier transforms.
#include "cpu/simd/butterflies.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

using fourier::Panels;
using fourier::Sheet;

template <class T>
NDB_LANE T* slot_of(T* panel, int64_t slot) {
  return panel + slot * kLanes<std::remove_const_t<T>>;
}

// Into L2. The address need not be valid.
template <class T>
NDB_LANE void prefetch(const T* from, int64_t ahead, int vectors) {
  for (int at = 0; at < vectors * kVectorBytes; at += kRepeatedBytes)
    __builtin_prefetch(reinterpret_cast<const char*>(from + ahead) + at, 0, 2);
}

// ---- Into panels ----

// Calls move(panel, row, first real, lines, reals) for each square. A whole one gets constants.
template <class T, class Move>
NDB_LANE void for_each_square(const Sheet<T>& sheet, Panels<T> panels, const Move& move) {
  for (int64_t top = 0; top < sheet.lines; top += kLanes<T>, panels.data += panels.stride) {
    const int64_t lines = std::min<int64_t>(sheet.lines - top, kLanes<T>);
    for (int64_t first = 0; first < sheet.reals(); first += kLanes<T>) {
      const int64_t reals = std::min<int64_t>(sheet.reals() - first, kLanes<T>);
      T* row = sheet.data + top * sheet.line_stride + first;
      if (lines + reals == 2 * kLanes<T>) {
        move(panels.data, row, first, kLanes<T>, kLanes<T>);
      } else {
        move(panels.data, row, first, lines, reals);
      }
    }
  }
}

template <class T>
void load_rows(const Sheet<T>& given, Panels<T> to, const int32_t* slots) {
  const Sheet<T> from = given;
  const auto move = [&](T* panel, const T* row, int64_t first, int64_t lines, int64_t reals)
                        __attribute__((always_inline)) {
                          Vector<T> square[kLanes<T>];
#pragma GCC unroll 16
                          for (int line = 0; line < kLanes<T>; ++line) {
                            square[line] = load_some(row, reals);
                            prefetch(row, from.ahead, 1);
                            if (line + 1 < lines) row += from.line_stride;
                          }
                          transpose<T>(square);
#pragma GCC unroll 16
                          for (int at = 0; at < kLanes<T>; ++at) {
                            if (at < reals) store(slot_of(panel, slots[first + at]), square[at]);
                          }
                        };
  for_each_square(from, to, move);
}

template <class T>
void load_columns(const Sheet<T>& given, Panels<T> to, const int32_t* slots) {
  const Sheet<T> from = given;
  for (int64_t point = 0; point < from.points; ++point) {
    const T* row = from.data + point * from.point_stride;
    T* slot = slot_of(to.data, slots[point * from.parts]);
    for (int64_t line = 0; line < from.lines; line += kLanes<T>, slot += to.stride) {
      if (from.parts == 2) {
        store_split(slot, load_pairs(row + 2 * line, from.lines - line));
        prefetch(row + 2 * line, from.ahead, 2);
      } else {
        store(slot, load_some(row + line, std::min<int64_t>(from.lines - line, kLanes<T>)));
        prefetch(row + line, from.ahead, 1);
      }
    }
  }
}

template <class T>
void load_scattered(const Sheet<T>& given, Panels<T> to, const int32_t* slots) {
  const Sheet<T> from = given;
  for (int64_t top = 0; top < from.lines; top += kLanes<T>, to.data += to.stride) {
    const int64_t count = std::min<int64_t>(from.lines - top, kLanes<T>);
    for (int64_t point = 0; point < from.points; ++point) {
      for (int64_t part = 0; part < from.parts; ++part) {
        const T* row = from.data + top * from.line_stride + point * from.point_stride + part;
        T* slot = slot_of(to.data, slots[point * from.parts + part]);
        store(slot, Vector<T>{});
        for (int64_t line = 0; line < count; ++line) slot[line] = row[line * from.line_stride];
      }
    }
  }
}

template <class T>
void load_sheet(const Sheet<T>& from, Panels<T> to, const int32_t* slots) {
  if (from.line_stride == from.parts) return load_columns(from, to, slots);
  from.has_dense_lines() ? load_rows(from, to, slots) : load_scattered(from, to, slots);
}

// ---- Out of panels ----

template <class T>
void store_rows(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& given) {
  const Sheet<T> to = given;
  const auto move = [&](const T* panel, T* row, int64_t first, int64_t lines,
                        int64_t reals) __attribute__((always_inline)) {
    Vector<T> square[kLanes<T>];
#pragma GCC unroll 16
    for (int at = 0; at < kLanes<T>; ++at)
      square[at] = load(slot_of(panel, slots[at < reals ? first + at : 0])) * scale;
    transpose<T>(square);
#pragma GCC unroll 16
    for (int line = 0; line < kLanes<T>; ++line, row += to.line_stride) {
      if (line >= lines) break;
      store_some(row, reals, square[line]);
      prefetch(row, to.ahead, 1);
    }
  };
  for_each_square(to, from, move);
}

template <class T>
void store_columns(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& given) {
  const Sheet<T> to = given;
  const auto scales = lanes::splat<Vector<T>>(scale);
  for (int64_t point = 0; point < to.points; ++point) {
    T* row = to.data + point * to.point_stride;
    const T* slot = slot_of(from.data, slots[point * to.parts]);
    for (int64_t line = 0; line < to.lines; line += kLanes<T>, slot += from.stride) {
      if (to.parts == 2) {
        store_pairs(row + 2 * line, load_split(slot) * scales, to.lines - line);
        prefetch(row + 2 * line, to.ahead, 2);
      } else {
        store_some(row + line, std::min<int64_t>(to.lines - line, kLanes<T>), load(slot) * scales);
        prefetch(row + line, to.ahead, 1);
      }
    }
  }
}

template <class T>
void store_scattered(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& given) {
  const Sheet<T> to = given;
  for (int64_t top = 0; top < to.lines; top += kLanes<T>, from.data += from.stride) {
    const int64_t count = std::min<int64_t>(to.lines - top, kLanes<T>);
    for (int64_t point = 0; point < to.points; ++point) {
      for (int64_t part = 0; part < to.parts; ++part) {
        T* row = to.data + top * to.line_stride + point * to.point_stride + part;
        const T* slot = slot_of(from.data, slots[point * to.parts + part]);
        for (int64_t line = 0; line < count; ++line)
          row[line * to.line_stride] = slot[line] * scale;
      }
    }
  }
}

template <class T>
void store_sheet(Panels<T> from, const int32_t* slots, T scale, const Sheet<T>& to) {
  if (to.line_stride == to.parts) return store_columns(from, slots, scale, to);
  to.has_dense_lines() ? store_rows(from, slots, scale, to)
                       : store_scattered(from, slots, scale, to);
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
      const Points<T> point = load_split(slot_of(job.panel, job.slots[2 * at])) * twiddle;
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

template <class T>
void turn_vectors(const fourier::Turn<T>& given) {
  const fourier::Turn<T> job = given;
  for (int64_t at = 0; at < job.points; ++at) {
    const Complex<T> twiddle{job.fine[at].re[job.first_lane], job.fine[at].im[job.first_lane]};
    store_split(job.to[at],
                load_split(slot_of(job.panel, job.slots[2 * at])) * in_every_lane(twiddle));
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
  const auto get = [=](int64_t at) { return load_split(slot_of(panel, slots[2 * at])); };
  const auto put = [=](int64_t at, Points<T> value) {
    store_split(slot_of(panel, slots[2 * at]), value);
  };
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
void widen(const T* from, T* to, int64_t points) {
  for (int64_t at = 0; at < points; at += kLanes<T>) {
    const int64_t count = std::min<int64_t>(points - at, kLanes<T>);
    store_pairs(to + 2 * at, {load_some(from + at, count), Vector<T>{}}, count);
  }
}

template <class T>
void narrow(const T* from, T* to, int64_t points) {
  for (int64_t at = 0; at < points; at += kLanes<T>) {
    const int64_t count = std::min<int64_t>(points - at, kLanes<T>);
    store_some(to + at, count, load_pairs(from + 2 * at, count).re);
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
constexpr fourier::TypedKernels<T> kKernels{{},
                                            kLanes<T>,
                                            load_sheet<T>,
                                            store_sheet<T>,
                                            run_passes<T>,
                                            turn<T>,
                                            turn_vectors<T>,
                                            untangle_panel<T>,
                                            widen<T>,
                                            narrow<T>,
                                            untangle_line<T>,
                                            multiply<T>};

}  // namespace

void install_fourier(Kernels& table) {
  for_each_float(table,
                 []<class T>(T, int /*dtype*/, FloatKernels& own) { own.fourier = &kKernels<T>; });
}

}  // namespace ndb::cpu::NDB_ISA
