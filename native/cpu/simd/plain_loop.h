// The elementwise loop over plain numbers, for integers and casts, which the compiler vectorises.
#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <utility>

#include "cpu/kernels.h"
#include "cpu/simd/integer_lanes.h"
#include "ops/formulas/cast.h"

namespace ndb::cpu::NDB_ISA {

// A bool that is read as the number 0 or 1. GCC vectorises little but logic on bool itself.
enum class Flag : uint8_t {};

// Borrowed memory may hold any byte in a bool.
template <class T>
NDB_LANE auto element_at(const std::byte* data, int64_t index) {
  if constexpr (lanes::kIsBool<T>) {
    return data[index] != std::byte{0};
  } else if constexpr (std::is_same_v<T, Flag>) {
    return lanes::at_most<uint8_t>(static_cast<uint8_t>(data[index]), 1);
  } else {
    return reinterpret_cast<const T*>(data)[index];
  }
}

template <class T>
using AsNumber = std::conditional_t<lanes::kIsBool<T>, Flag, T>;

#ifdef __clang__
// Some formulas have no vector form, and Clang would warn of each.
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

template <class F, class Out, class... In>
struct PlainLoop {
  static void run(const Stream* operands, std::byte* out, int64_t count) {
    run(operands, reinterpret_cast<Out*>(out), count, std::index_sequence_for<In...>{});
  }

 private:
  // Enough elements to fill the widest vector with the narrowest type.
  static constexpr int kGroup = kRepeatedBytes / std::min({sizeof(Out), sizeof(In)...});
  static constexpr int kWidestGroupBytes = kGroup * std::max({sizeof(In)...});

  // A repeated operand of a wider type is too short for a group.
  template <class T>
  NDB_LANE static const std::byte* lengthened(const Stream& operand, int64_t count,
                                              std::byte* room) {
    constexpr int64_t kGiven = kRepeatedBytes / sizeof(T);
    if (kGroup == kGiven || !operand.repeated || count <= kGiven) return operand.data;
    for (int part = 0; part < kGroup / kGiven; ++part)
      __builtin_memcpy(room + part * kRepeatedBytes, operand.data, kRepeatedBytes);
    return room;
  }

  // Moves on past as many whole groups as there are.
  template <int Group, size_t... I>
  NDB_LANE static void run_groups(const Stream* operands, const std::byte** from, Out*& out,
                                  int64_t& count) {
    const size_t step[] = {operands[I].repeated ? 0 : Group * sizeof(In)...};
    for (; count >= Group; count -= Group, out += Group) {
      // An element of the result overlaps no operand's but the one at its own position.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
      for (int at = 0; at < Group; ++at) out[at] = F::apply(element_at<In>(from[I], at)...);
      ((from[I] += step[I]), ...);
    }
  }

  template <size_t... I>
  NDB_LANE static void run(const Stream* operands, Out* out, int64_t count,
                           std::index_sequence<I...> /*operands*/) {
    alignas(kRepeatedBytes) std::byte room[sizeof...(I)][kWidestGroupBytes];
    const std::byte* from[] = {lengthened<In>(operands[I], count, room[I])...};
    run_groups<kGroup, I...>(operands, from, out, count);
    if constexpr (kGroup == kRepeatedBytes)
      run_groups<kGroup / 4, I...>(operands, from, out, count);
    for (int at = 0; at < count; ++at) out[at] = F::apply(element_at<In>(from[I], at)...);
  }
};

template <class To>
struct ConvertTo {
  template <class From>
  NDB_LANE static To apply(From x) {
    return lanes::convert<To>(x);
  }
};

template <class From, class To>
constexpr MapKernel kCastKernel = PlainLoop<ConvertTo<To>, To, AsNumber<From>>::run;

// Where both ends of the integers' range are floats, a vector saturates before it is converted.
template <class From, class To>
void saturate(const Stream* operands, std::byte* out, int64_t count) {
  using V = Vector<From>;
  constexpr int kCount = kLanes<float>;
  const auto* from = reinterpret_cast<const From*>(operands[0].data);
  const auto inside = [&](int64_t at) __attribute__((always_inline)) {
    const V x = load(from + at);
    const V least = lanes::splat<V>(std::numeric_limits<To>::min());
    const V above = std::is_signed_v<To>
                        ? lanes::at_least(lanes::select(lanes::is_nan(x), V{}, x), least)
                        : lanes::at_least(least, x);
    return lanes::at_most(above, lanes::splat<V>(std::numeric_limits<To>::max()));
  };
  const auto words = [&](int64_t at) __attribute__((always_inline)) {
    if constexpr (sizeof(From) == 4) {
      return __builtin_convertvector(inside(at), Vector<int32_t>);
    } else {
      using Half = Lanes<int32_t, kCount / 2>;
      return [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
        return __builtin_shufflevector(__builtin_convertvector(inside(at), Half),
                                       __builtin_convertvector(inside(at + kCount / 2), Half),
                                       Lane...);
      }(std::make_integer_sequence<int, kCount>{});
    }
  };
  int64_t at = 0;
  for (; at + kCount <= count && !operands[0].repeated; at += kCount)
    store_lanes(out + at * sizeof(To), resized<To, kCount, int32_t>(words(at)));
  const Stream rest{operands[0].data + at * sizeof(From), operands[0].repeated};
  PlainLoop<ConvertTo<To>, To, From>::run(&rest, out + at * sizeof(To), count - at);
}

template <std::floating_point From, std::integral To>
  requires(!lanes::kIsBool<To> && std::numeric_limits<To>::digits < 32 && sizeof(To) < sizeof(From))
constexpr MapKernel kCastKernel<From, To> = saturate<From, To>;

}  // namespace ndb::cpu::NDB_ISA
