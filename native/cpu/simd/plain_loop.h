// The elementwise loop over plain numbers, for integers and casts, which the compiler vectorises.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "cpu/kernels.h"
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
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !lanes::kIsBool<To> &&
                  sizeof(To) < sizeof(int32_t)) {
      // Saturating before the conversion spares narrowing the masks too.
      constexpr auto kLeast = static_cast<From>(std::numeric_limits<To>::min());
      constexpr auto kMost = static_cast<From>(std::numeric_limits<To>::max());
      const From number = lanes::is_nan(x) ? 0 : x;
      const From above = number > kLeast ? number : kLeast;
      return static_cast<To>(static_cast<int32_t>(above < kMost ? above : kMost));
    } else {
      return lanes::convert<To>(x);
    }
  }
};

template <class From, class To>
constexpr MapKernel kCastKernel = PlainLoop<ConvertTo<To>, To, AsNumber<From>>::run;

}  // namespace ndb::cpu::NDB_ISA
