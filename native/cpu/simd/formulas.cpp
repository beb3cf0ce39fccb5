// The vector loop that every elementary float formula runs in.
#include "ops/formulas.h"

#include "cpu/simd/flags.h"
#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Moves T between memory and lanes as wide as `Lane`: whole vectors, or the first lanes of one.
template <class T, class Lane>
struct Transfer {
  static constexpr int kBytes = kVectorBytes;

  template <int Count>
  NDB_LANE static auto read(const std::byte* from, bool repeated) {
    return load_bundle<Count>(reinterpret_cast<const T*>(from), repeated ? 0 : kLanes<T>);
  }
  NDB_LANE static void write(std::byte* to, auto value) { store(reinterpret_cast<T*>(to), value); }

  // Ones keep the unused lanes off every formula's slow path. A lone element takes no mask, since
  // a masked load waits long for the store that it reads.
  NDB_LANE static Vector<T> read_first(const std::byte* from, int64_t count) {
    const auto* first = reinterpret_cast<const T*>(from);
    if (count == 1) return lanes::splat<Vector<T>>(*first);
    return count >= kLanes<T> ? load(first) : load_first(first, count, lanes::splat<Vector<T>>(1));
  }
  NDB_LANE static void write_first(std::byte* to, int64_t count, Vector<T> value) {
    if (count == 1) return void(*reinterpret_cast<T*>(to) = value[0]);
    count >= kLanes<T> ? write(to, value) : store_first(reinterpret_cast<T*>(to), count, value);
  }
};

template <class Lane>
struct Transfer<bool, Lane> {
  static constexpr int kBytes = kLanes<Lane>;

  template <int Count>
  NDB_LANE static auto read(const std::byte* from, bool /*repeated*/) {
    static_assert(Count == 1);
    return read_first(from, kBytes);
  }
  NDB_LANE static void write(std::byte* to, auto mask) { write_first(to, kBytes, mask); }

  NDB_LANE static auto read_first(const std::byte* from, int64_t count) {
    if (count == 1) return lanes::Mask<Vector<Lane>>{} - (*from != std::byte{0} ? 1 : 0);
    return flags_to_mask<Lane>(load_flags<Lane>(from, count));
  }
  NDB_LANE static void write_first(std::byte* to, int64_t count, auto mask) {
    if (count == 1) return void(*to = static_cast<std::byte>(mask[0] & 1));
    mask_to_flags<Lane>(mask, to, count);
  }
};

template <class F, class T, size_t... I>
struct VectorLoop {
  static constexpr int kVectors = is_costly(F::kTyping) ? kBundleVectors : 1;
  static constexpr int kElements = kVectors * kLanes<T>;

  template <size_t Position>
  using In =
      Transfer<std::conditional_t<F::kTyping == Typing::selection && Position == 0, bool, T>, T>;
  using Out = Transfer<std::conditional_t<F::kGivesBool, bool, T>, T>;

  // Not inlined, so that a few elements do not pay for the registers that a bundle takes.
  [[gnu::noinline]] static void whole(const Stream* operands, std::byte* out, int64_t turns) {
    const std::byte* from[] = {operands[I].data...};
    const bool repeated[] = {operands[I].repeated...};
    const int64_t step[] = {repeated[I] ? 0 : kVectors * In<I>::kBytes...};
    if constexpr (F::kGivesBool && kPackedFlags > 0) {
      constexpr int kTurns = kPackedFlags / kLanes<T>;
      for (; turns >= kTurns; turns -= kTurns, out += kPackedFlags) {
        const auto mask_at = [&](int at) __attribute__((always_inline)) {
          return F::apply(In<I>::template read<1>(from[I] + at * step[I], repeated[I])...);
        };
        pack_flags<T>(mask_at, out);
        ((from[I] += kTurns * step[I]), ...);
      }
    }
    for (; turns > 0; --turns, out += kVectors * Out::kBytes) {
      Out::write(out, F::apply(In<I>::template read<kVectors>(from[I], repeated[I])...));
      ((from[I] += step[I]), ...);
    }
  }

  // One vector, of which only the first `count` lanes exist.
  [[gnu::noinline]] static void single(const Stream* operands, std::byte* out, int64_t vector,
                                       int64_t count) {
    Out::write_first(
        out + vector * Out::kBytes, count,
        F::apply(In<I>::read_first(
            operands[I].data + (operands[I].repeated ? 0 : vector * In<I>::kBytes), count)...));
  }

  static void run(const Stream* operands, std::byte* out, int64_t count) {
    if constexpr (!is_costly(F::kTyping) && !std::is_same_v<F, lanes::Pow>) {
      if (count == 1)
        return Out::write_first(out, 1, F::apply(In<I>::read_first(operands[I].data, 1)...));
    }
    count <= kLanes<T> ? single(operands, out, 0, count) : several(operands, out, count);
  }

  [[gnu::noinline]] static void several(const Stream* operands, std::byte* out, int64_t count) {
    const int64_t turns = count / kElements;
    if (turns > 0) whole(operands, out, turns);
    for (int64_t vector = turns * kVectors; vector * kLanes<T> < count; ++vector)
      single(operands, out, vector, count - vector * kLanes<T>);
  }
};

template <int Exponent>
struct WholePower : Formula<1, Typing::numeric> {
  template <class V>
  NDB_LANE static V apply(V x) {
    return lanes::Pow::simple_power(x, Exponent);
  }
};

struct PowerOfOneBase : Formula<4, Typing::floating> {
  template <class V>
  NDB_LANE static V apply(V x, V y, V log_high, V log_low) {
    return lanes::Pow::from_log<V>({log_high, log_low}, x, y);
  }
};

// One base has its logarithm taken once.
template <class T>
[[gnu::noinline]] bool raise_one_base(const Stream* operands, std::byte* out, int64_t count) {
  const auto parts = lanes::factor(load(reinterpret_cast<const T*>(operands[0].data)));
  if (!lanes::all_ordinary(parts)) return false;
  const auto log = lanes::long_log(parts);
  const Stream all[] = {operands[0],
                        operands[1],
                        {reinterpret_cast<const std::byte*>(&log.high), true},
                        {reinterpret_cast<const std::byte*>(&log.low), true}};
  VectorLoop<PowerOfOneBase, T, 0, 1, 2, 3>::run(all, out, count);
  return true;
}

// Looking at the exponent in every turn would take longer than a square or a cube does.
template <class T>
void raise(const Stream* operands, std::byte* out, int64_t count) {
  const T exponent = operands[1].repeated ? *reinterpret_cast<const T*>(operands[1].data) : 0;
  if (exponent == 2) return VectorLoop<WholePower<2>, T, 0>::run(operands, out, count);
  if (exponent == 3) return VectorLoop<WholePower<3>, T, 0>::run(operands, out, count);
  if (exponent == -2) return VectorLoop<WholePower<-2>, T, 0>::run(operands, out, count);
  if (operands[0].repeated && count > 4 * kLanes<T> && raise_one_base<T>(operands, out, count))
    return;
  VectorLoop<lanes::Pow, T, 0, 1>::run(operands, out, count);
}

template <class F, class T, size_t... I>
MapKernel vector_kernel(std::index_sequence<I...> /*operands*/) {
  return std::is_same_v<F, lanes::Pow> ? raise<T> : VectorLoop<F, T, I...>::run;
}

}  // namespace

void install_formulas(Kernels& table) {
  static_assert(count_of(kFormulas) <= kMostFormulas);
  for_each_float(table, [&]<class T>(T, int dtype, FloatKernels&) {
    for_each_formula(kElementaryFormulas, [&]<class F>(int position, F) {
      if constexpr (F::kOnFloats) {
        table.formulas[position].by_dtype[dtype] =
            vector_kernel<F, T>(std::make_index_sequence<F::kArity>{});
      }
    });
  });
}

}  // namespace ndb::cpu::NDB_ISA
