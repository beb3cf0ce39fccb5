// Instantiates every elementwise formula as device code, so that none can come to depend on the
// host. `make lint` compiles this file; it is not part of the library.
#include <utility>

#include "ops/formulas.h"
#include "ops/formulas/cast.h"

namespace ndb {

template <class F, class T, size_t... Position>
__device__ T evaluate(const T* operands, std::index_sequence<Position...> /*positions*/) {
  return lanes::convert<T>(F::apply(operands[Position]...));
}

template <class F, class T>
__global__ void formula_kernel(const T* operands, T* result) {
  *result = evaluate<F>(operands, std::make_index_sequence<F::kArity>{});
}

template <class F, class... T>
void launch_for() {
  ((formula_kernel<F, T><<<1, 1>>>(nullptr, nullptr)), ...);
}

template <class F>
void launch_formula() {
  if constexpr (F::kOnFloats) launch_for<F, float, double>();
  if constexpr (F::kOnIntegers) launch_for<F, int8_t, int32_t, int64_t, uint16_t, uint64_t>();
  if constexpr (F::kOnBool) launch_for<F, bool>();
}

template <class... Formulas>
void launch_each(List<Formulas...> /*formulas*/) {
  (launch_formula<Formulas>(), ...);
}

void launch_every_formula() { launch_each(kFormulas); }

}  // namespace ndb
