// Instantiates every formula and distribution as device code, so that none can come to depend on
// the host. `make lint` compiles this file; it is not part of the library.
#include <utility>

#include "ops/formulas.h"
#include "ops/formulas/cast.h"
#include "ops/random/discrete.h"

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

namespace ndb::random {

template <class T>
__global__ void continuous_kernel(State state, T a, T b, T* result) {
  const auto word = static_cast<Word<T>>(word_at(state, threadIdx.x, 0));
  if (Uniform::accepts(a, b)) result[0] = Uniform::apply(word, a, b);
  if (Normal::accepts(a, b)) result[1] = Normal::standard<T>(word, word).first;
}

__global__ void discrete_kernel(State state, double parameter, uint64_t* result) {
  const uint64_t word = word_at(state, threadIdx.x, 0);
  if (Bernoulli::accepts(parameter)) result[0] = Bernoulli::apply(word, parameter);
  if (Poisson::accepts(parameter)) result[1] = Poisson(parameter)(state, threadIdx.x);
  result[2] = integer_up_to(result[2], word, state, threadIdx.x);
}

void launch_every_distribution() {
  continuous_kernel<float><<<1, 1>>>({}, 0, 0, nullptr);
  continuous_kernel<double><<<1, 1>>>({}, 0, 0, nullptr);
  discrete_kernel<<<1, 1>>>({}, 0, nullptr);
}

}  // namespace ndb::random
