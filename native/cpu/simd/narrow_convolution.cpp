// A few output channels by a few vectors of pixels, summed in the order of any product.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// `totals` has a row of `Vectors` for each output. Inlined, they would take the sums' registers.
template <class T, int Outputs, int Vectors>
[[gnu::noinline]] void add_block(const NarrowBand& band, const T* pixels, int64_t first,
                                 Vector<T>* totals) {
  const int64_t end = first + kBlockTerms < band.terms ? first + kBlockTerms : band.terms;
  Vector<T> sums[Outputs * Vectors] = {};
  for (int64_t term = first; term < end; ++term) {
    const T* values = pixels + band.offsets[term];
    const T* weights = reinterpret_cast<const T*>(band.weights) + term * kLanes<T>;
#pragma GCC unroll 32
    for (int at = 0; at < Outputs * Vectors; ++at) {
      sums[at] = lanes::fma(lanes::splat<Vector<T>>(weights[at / Vectors]),
                            load(values + at % Vectors * kLanes<T>), sums[at]);
    }
  }
#pragma GCC unroll 32
  for (int at = 0; at < Outputs * Vectors; ++at)
    totals[at] = first == 0 ? sums[at] : totals[at] + sums[at];
}

template <class T, int Outputs>
[[gnu::flatten]] void convolve_band(const NarrowBand& given) {
  constexpr int kFitting = (kVectorRegisters - 1) / (Outputs + 1);  // with the pixels and a weight
  constexpr int kVectors = kFitting < kMostTileVectors ? kFitting : kMostTileVectors;
  const NarrowBand band = given;  // a local copy, which no store can alias
  const LastVector<T> channels{0, Outputs};
  const int64_t count = band.lines * band.width;
  const T* pixels = reinterpret_cast<const T*>(band.planes);
  for (int64_t done = 0, x = 0; done < count; pixels += kVectors * kLanes<T>) {
    Vector<T> totals[Outputs * kVectors];
    int64_t first = 0;
    do {
      add_block<T, Outputs, kVectors>(band, pixels, first, totals);
    } while ((first += kBlockTerms) < band.terms);
    for (int vector = 0; vector < kVectors; ++vector) {
      Vector<T> by_pixel[kLanes<T>];
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes<T>; ++lane)
        by_pixel[lane] = totals[lane % Outputs * kVectors + vector];
      transpose<T>(by_pixel);
      for (int lane = 0; lane < kLanes<T> && done < count; ++lane) {
        if (x < band.width) finish_vector<T>(band.finish, done++, channels, by_pixel[lane]);
        if (++x == band.pitch) x = 0;
      }
    }
  }
}

}  // namespace

void install_narrow_convolution(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    [&]<int... At>(std::integer_sequence<int, At...>) {
      own.narrow = {convolve_band<T, At + 1>...};
    }(std::make_integer_sequence<int, kLanes<T> / 2>{});
  });
}

}  // namespace ndb::cpu::NDB_ISA
