// The vector loop of the special functions. They are long, so each is compiled only for a whole
// bundle, and the last few elements are padded to one.

#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"
#include "ops/formulas.h"

namespace ndb::cpu::NDB_ISA {
namespace {

using Bundles = void(const Stream* operands, std::byte* out, int64_t turns);

template <class F, class T, int Vectors, size_t... I>
void bundles(const Stream* operands, std::byte* out, int64_t turns) {
  const T* from[] = {reinterpret_cast<const T*>(operands[I].data)...};
  const int64_t step[] = {operands[I].repeated ? 0 : kLanes<T>...};
  for (auto* to = reinterpret_cast<T*>(out); turns > 0; --turns, to += Vectors * kLanes<T>) {
    store(to, F::apply(load_bundle<Vectors>(from[I], step[I])...));
    ((from[I] += Vectors * step[I]), ...);
  }
}

template <class T, int Vectors>
[[gnu::noinline]] void run(Bundles* formula, int arity, const Stream* operands, std::byte* out,
                           int64_t count) {
  constexpr int kElements = Vectors * kLanes<T>;
  const int64_t rest = count % kElements;
  const int64_t done = count - rest;
  if (done > 0) formula(operands, out, done / kElements);
  if (rest == 0) return;

  alignas(kVectorBytes) T padded[kMaxArity][kElements];
  Stream last[kMaxArity];
  for (int at = 0; at < arity; ++at) {
    last[at] = operands[at];
    if (last[at].repeated) continue;
    const T* from = reinterpret_cast<const T*>(operands[at].data) + done;
    // Copies of an element take no branch that it does not.
    const auto spare = lanes::splat<Vector<T>>(*from);
    for (int64_t first = 0; first < kElements; first += kLanes<T>) {
      store(&padded[at][first], rest - first >= kLanes<T> ? load(from + first)
                                : rest - first > 0 ? load_first(from + first, rest - first, spare)
                                                   : spare);
    }
    last[at].data = reinterpret_cast<const std::byte*>(padded[at]);
  }
  formula(last, reinterpret_cast<std::byte*>(padded[0]), 1);
  __builtin_memcpy(out + done * sizeof(T), padded[0], rest * sizeof(T));
}

template <class F, class T, size_t... I>
MapKernel kernel(std::index_sequence<I...> /*operands*/) {
  // Widened, floats then fill the bundle that doubles do, and share their code.
  constexpr bool kWidens = sizeof(T) == 4 && std::is_base_of_v<lanes::InDouble<F, F::kArity>, F>;
  constexpr int kCount = kWidens ? kBundleVectors / 2 : kBundleVectors;
  return [](const Stream* operands, std::byte* out, int64_t count) {
    run<T, kCount>(bundles<F, T, kCount, I...>, F::kArity, operands, out, count);
  };
}

}  // namespace

void install_special(Kernels& table) {
  for_each_float(table, [&]<class T>(T, int dtype, FloatKernels&) {
    for_each_formula(lanes::kSpecial, [&]<class F>(int position, F) {
      table.formulas[count_of(kElementaryFormulas) + position].by_dtype[dtype] =
          kernel<F, T>(std::make_index_sequence<F::kArity>{});
    });
  });
}

}  // namespace ndb::cpu::NDB_ISA
