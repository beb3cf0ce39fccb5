// The elementwise loop over plain numbers, for integers and casts.
#pragma once

#include <utility>

#include "cpu/kernels.h"
#include "ops/formulas/cast.h"

namespace ndb::cpu::NDB_ISA {

// Borrowed memory may hold any byte in a bool.
template <class T>
NDB_LANE T element_at(const std::byte* data, int64_t index) {
  if constexpr (lanes::kIsBool<T>) {
    return data[index] != std::byte{0};
  } else {
    return reinterpret_cast<const T*>(data)[index];
  }
}

template <class F, class Out, class... In>
struct PlainLoop {
  static void run(const Stream* operands, std::byte* out, int64_t count) {
    run(operands, reinterpret_cast<Out*>(out), count, std::index_sequence_for<In...>{});
  }

 private:
  template <size_t... I>
  NDB_LANE static void run(const Stream* operands, Out* out, int64_t count,
                           std::index_sequence<I...> /*operands*/) {
    const std::byte* from[] = {operands[I].data...};
    const size_t step[] = {operands[I].repeated ? 0 : kRepeats * sizeof(In)...};
    // A fixed length and a local result let the compiler vectorise without checking for overlap.
    for (; count >= kRepeats; count -= kRepeats, out += kRepeats) {
      Out group[kRepeats];
      for (int at = 0; at < kRepeats; ++at) group[at] = F::apply(element_at<In>(from[I], at)...);
      __builtin_memcpy(out, group, sizeof group);
      ((from[I] += step[I]), ...);
    }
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
constexpr MapKernel kCastKernel = PlainLoop<ConvertTo<To>, To, From>::run;

}  // namespace ndb::cpu::NDB_ISA
