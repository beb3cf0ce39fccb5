// The vector loop that every float formula runs in.
#include "ops/formulas.h"

#include "cpu/simd/flags.h"
#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"
#include "cpu/simd/plain_loop.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Moves `Count` vectors' worth of T between memory and lanes as wide as `Lane`.
template <class T, class Lane, int Count>
struct Transfer {
  static constexpr int kBytes = Count * kVectorBytes;

  NDB_LANE static auto read(const std::byte* from, bool repeated) {
    return load_bundle<Count>(reinterpret_cast<const T*>(from), repeated ? 0 : kLanes<T>);
  }
  NDB_LANE static void write(std::byte* to, auto value) { store(reinterpret_cast<T*>(to), value); }

  // Ones keep the unused lanes off every formula's slow path.
  NDB_LANE static void pad(const std::byte* from, int64_t count, std::byte* to) {
    for (int at = 0; at < Count * kLanes<T>; at += kLanes<T>) {
      const auto ones = lanes::splat<Vector<T>>(1);
      store(reinterpret_cast<T*>(to) + at,
            load_first(reinterpret_cast<const T*>(from) + at, lanes_within(count - at), ones));
    }
  }
  NDB_LANE static void trim(const std::byte* from, int64_t count, std::byte* to) {
    for (int at = 0; at < Count * kLanes<T>; at += kLanes<T>) {
      store_first(reinterpret_cast<T*>(to) + at, lanes_within(count - at),
                  load(reinterpret_cast<const T*>(from) + at));
    }
  }

 private:
  NDB_LANE static int64_t lanes_within(int64_t left) {
    if (left >= kLanes<T>) return kLanes<T>;
    return left > 0 ? left : 0;
  }
};

template <class Lane>
struct Transfer<bool, Lane, 1> {
  static constexpr int kBytes = kLanes<Lane>;

  NDB_LANE static auto read(const std::byte* from, bool /*repeated*/) {
    return flags_to_mask<Lane>(from);
  }
  NDB_LANE static void write(std::byte* to, auto mask) { mask_to_flags<Lane>(mask, to); }

  NDB_LANE static void pad(const std::byte* from, int64_t count, std::byte* to) {
    __builtin_memset(to, 0, kBytes);
    __builtin_memcpy(to, from, count);
  }
  NDB_LANE static void trim(const std::byte* from, int64_t count, std::byte* to) {
    __builtin_memcpy(to, from, count);
  }
};

template <class F, class T, size_t... I>
struct VectorLoop {
  static constexpr int kVectors = is_costly(F::kTyping) ? kBundleVectors : 1;
  static constexpr int kElements = kVectors * kLanes<T>;

  template <size_t Position>
  using In = Transfer<std::conditional_t<F::kTyping == Typing::selection && Position == 0, bool, T>,
                      T, kVectors>;
  using Out = Transfer<std::conditional_t<F::kGivesBool, bool, T>, T, kVectors>;

  // Not inlined, so that the last elements pass through the same copy of a long formula.
  [[gnu::noinline]] static void whole(const Stream* operands, std::byte* out, int64_t turns) {
    const std::byte* from[] = {operands[I].data...};
    const bool repeated[] = {operands[I].repeated...};
    const int64_t step[] = {repeated[I] ? 0 : In<I>::kBytes...};
    for (; turns > 0; --turns, out += Out::kBytes) {
      Out::write(out, F::apply(In<I>::read(from[I], repeated[I])...));
      ((from[I] += step[I]), ...);
    }
  }

  template <size_t Position>
  NDB_LANE static Stream last_elements(Stream operand, int64_t turns, int64_t rest,
                                       std::byte* padded) {
    if (operand.repeated) return operand;
    In<Position>::pad(operand.data + turns * In<Position>::kBytes, rest, padded);
    return {padded, false};
  }

  static void run(const Stream* operands, std::byte* out, int64_t count) {
    const int64_t turns = count / kElements;
    const int64_t rest = count % kElements;
    if (turns > 0) whole(operands, out, turns);
    if (rest == 0) return;
    alignas(kVectorBytes) std::byte padded[sizeof...(I) + 1][kVectors * kVectorBytes];
    const Stream last[] = {last_elements<I>(operands[I], turns, rest, padded[I])...};
    whole(last, padded[sizeof...(I)], 1);
    Out::trim(padded[sizeof...(I)], rest, out + turns * Out::kBytes);
  }
};

template <class F, class T, size_t... I>
MapKernel vector_kernel(std::index_sequence<I...> /*operands*/) {
  return VectorLoop<F, T, I...>::run;
}

}  // namespace

void install_formulas(Kernels& table) {
  static_assert(count_of(kFormulas) <= kMostFormulas);
  for_each_float(table, [&]<class T>(T, int dtype, FloatKernels&) {
    for_each_formula(kFormulas, [&]<class F>(int position, F) {
      if constexpr (F::kOnFloats) {
        table.formulas[position].by_dtype[dtype] =
            vector_kernel<F, T>(std::make_index_sequence<F::kArity>{});
      }
    });
    table.casts[dtype][index_of(DType::float32)] = kCastKernel<T, float>;
    table.casts[dtype][index_of(DType::float64)] = kCastKernel<T, double>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
