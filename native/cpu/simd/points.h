// Complex numbers whose real and imaginary parts are separate lane types.
#pragma once

#include "core/complex.h"
#include "cpu/simd/partial.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA {

template <class V>
struct Point {
  NDB_LANE Point operator+(Point b) const { return {re + b.re, im + b.im}; }
  NDB_LANE Point operator-(Point b) const { return {re - b.re, im - b.im}; }
  NDB_LANE Point operator*(V b) const { return {re * b, im * b}; }
  NDB_LANE Point operator*(Point b) const {
    return {lanes::fma(re, b.re, -(im * b.im)), lanes::fma(re, b.im, im * b.re)};
  }
  NDB_LANE Point plus_i_times(Point b) const { return {re - b.im, im + b.re}; }
  NDB_LANE Point minus_i_times(Point b) const { return {re + b.im, im - b.re}; }
  NDB_LANE Point plus_product(Point a, V b) const {
    return {lanes::fma(a.re, b, re), lanes::fma(a.im, b, im)};
  }

  V re, im;
};

template <class T>
using Points = Point<Vector<T>>;

// The reals that `Points` take in memory.
template <class T>
constexpr int64_t kPointSize = 2 * kLanes<T>;

template <class T>
NDB_LANE Points<T> in_every_lane(Complex<T> z) {
  return {lanes::splat<Vector<T>>(z.re), lanes::splat<Vector<T>>(z.im)};
}

// GCC would read a value from memory again for each use.
template <class V>
NDB_LANE V in_register(V value) {
#ifdef __x86_64__
  asm("" : "+v"(value));
#endif
  return value;
}

template <class T>
NDB_LANE Points<T> load_split(const T* from) {
  return {in_register(load(from)), in_register(load(from + kLanes<T>))};
}

template <class T>
NDB_LANE void store_split(T* to, Points<T> points) {
  store(to, points.re);
  store(to + kLanes<T>, points.im);
}

// Without masks, these two are long and seldom run.
template <class T>
[[gnu::noinline]] Vector<T> load_few(const T* from, int64_t count) {
  return load_first(from, count, Vector<T>{});
}

template <class T>
[[gnu::noinline]] void store_few(T* to, int64_t count, Vector<T> value) {
  store_first(to, count, value);
}

// From none of a vector's lanes to all of them.
template <class T>
NDB_LANE Vector<T> load_some(const T* from, int64_t count) {
  if (count == kLanes<T>) return in_register(load(from));
  return kMasksAreFree ? load_first(from, count, Vector<T>{}) : load_few(from, count);
}

template <class T>
NDB_LANE void store_some(T* to, int64_t count, Vector<T> value) {
  if (count == kLanes<T>) return store(to, value);
  kMasksAreFree ? store_first(to, count, value) : store_few(to, count, value);
}

template <int First, class V, int... Lane>
NDB_LANE V zip(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * sizeof...(Lane))...);
}

template <class V, int... Lane>
NDB_LANE Point<V> reversed(Point<V> points, std::integer_sequence<int, Lane...> /*lanes*/) {
  return {__builtin_shufflevector(points.re, points.re, (sizeof...(Lane) - 1 - Lane)...),
          __builtin_shufflevector(points.im, points.im, (sizeof...(Lane) - 1 - Lane)...)};
}

template <class T>
constexpr std::make_integer_sequence<int, kLanes<T>> kEveryLane;

// `count` complex numbers as an array holds them, or a vector's worth if that is fewer.
template <class T>
NDB_LANE Points<T> load_pairs(const T* from, int64_t count = kLanes<T>) {
  Vector<T> low, high;
  if (count >= kLanes<T>) {
    low = in_register(load(from));
    high = in_register(load(from + kLanes<T>));
  } else {
    const int64_t first = std::min<int64_t>(2 * count, kLanes<T>);
    low = load_some(from, first);
    high = load_some(from + first, 2 * count - first);
  }
  return {unzip<1, kLanes<T>, 0>(low, high, kEveryLane<T>),
          unzip<1, kLanes<T>, 1>(low, high, kEveryLane<T>)};
}

template <class T>
NDB_LANE void store_pairs(T* to, Points<T> points, int64_t count = kLanes<T>) {
  const Vector<T> low = zip<0>(points.re, points.im, kEveryLane<T>);
  const Vector<T> high = zip<kLanes<T> / 2>(points.re, points.im, kEveryLane<T>);
  if (count >= kLanes<T>) {
    store(to, low);
    store(to + kLanes<T>, high);
  } else {
    const int64_t first = std::min<int64_t>(2 * count, kLanes<T>);
    store_some(to, first, low);
    store_some(to + first, 2 * count - first, high);
  }
}

}  // namespace ndb::cpu::NDB_ISA
