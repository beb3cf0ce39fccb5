// Float reductions, and the row kernels built on them.
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"
#include "ops/formulas/exponential.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class F, class T>
constexpr ReduceKernels kReduction{
    [](const std::byte* from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      for (int64_t line = 0; line < count; ++line) {
        reinterpret_cast<T*>(to)[line] =
            Pairwise<F, T>::line(reinterpret_cast<const T*>(from) + line * stride, length);
      }
    },
    [](const std::byte* from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      Pairwise<F, T>::columns(reinterpret_cast<const T*>(from), length, stride, count,
                              reinterpret_cast<T*>(to));
    }};

template <class T>
void softmax(const std::byte* from, std::byte* to, int64_t length) {
  const auto* x = reinterpret_cast<const T*>(from);
  auto* y = reinterpret_cast<T*>(to);
  const T largest = Pairwise<lanes::Maximum, T>::line(x, length);
  for_each_vector<T>(length,
                     [=](auto at) { at.store(y, lanes::Exp::apply(at.load(x) - largest)); });
  const T total = Pairwise<lanes::Add, T>::line(y, length);
  for_each_vector<T>(length, [=](auto at) { at.store(y, at.load(y) / total); });
}

}  // namespace

void install_reductions(Kernels& table) {
  for_each_float(table, [&]<class T>(T, int dtype, FloatKernels& own) {
    auto& [sum, product, max, min] = table.reductions;
    sum[dtype] = kReduction<lanes::Add, T>;
    product[dtype] = kReduction<lanes::Multiply, T>;
    max[dtype] = kReduction<lanes::Maximum, T>;
    min[dtype] = kReduction<lanes::Minimum, T>;
    own.softmax = softmax<T>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
