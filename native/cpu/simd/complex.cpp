// These give the bits of their formulas in ops/complex_formulas.cpp.
#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T, class Lanes = std::make_integer_sequence<int, kLanes<T>>>
struct Interleaved;

template <class T, int... Lane>
struct Interleaved<T, std::integer_sequence<int, Lane...>> {
  using V = Vector<T>;

  NDB_LANE static V repeated(T re, T im) { return V{(Lane % 2 == 0 ? re : im)...}; }

  NDB_LANE static V product(V z, V w) {
    const V direct = __builtin_shufflevector(z, z, (Lane & ~1)...) * w;
    const V crossed =
        __builtin_shufflevector(z, z, (Lane | 1)...) * __builtin_shufflevector(w, w, (Lane ^ 1)...);
    return direct + crossed * repeated(-1, 1);
  }

  NDB_LANE static V conjugated(V z, V /*same*/) { return z * repeated(1, -1); }

  template <auto kFormula, int kLast>
  static void map(const Stream* operands, std::byte* out, int64_t count) {
    const Stream streams[] = {operands[0], operands[kLast]};
    const T* from[2];
    int64_t moves[2];
    T numbers[2][kLanes<T>];
    for (int side = 0; side < 2; ++side) {
      from[side] = reinterpret_cast<const T*>(streams[side].data);
      moves[side] = streams[side].repeated ? 0 : -1;  // a mask for positions
      if (!streams[side].repeated) continue;
      store(numbers[side], repeated(from[side][0], from[side][1]));
      from[side] = numbers[side];
    }
    T* to = reinterpret_cast<T*>(out);
    int64_t at = 0;
    for (; at + kLanes<T> <= 2 * count; at += kLanes<T>)
      store(to + at, kFormula(load(from[0] + (at & moves[0])), load(from[1] + (at & moves[1]))));
    const int64_t rest = 2 * count - at;
    if (rest == 0) return;
    store_first(to + at, rest,
                kFormula(load_first(from[0] + (at & moves[0]), rest, V{}),
                         load_first(from[1] + (at & moves[1]), rest, V{})));
  }

  static ComplexKernels all() { return {map<product, 1>, map<conjugated, 0>}; }
};

}  // namespace

void install_complex(Kernels& table) {
  for_each_float(table,
                 []<class T>(T, int, FloatKernels& own) { own.complex = Interleaved<T>::all(); });
}

}  // namespace ndb::cpu::NDB_ISA
