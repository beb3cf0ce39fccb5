// Plain loops for bool and the integers, and every cast.
#include "core/error.h"
#include "cpu/simd/install.h"
#include "cpu/simd/plain_loop.h"
#include "ops/formulas.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class Body>
void for_each_dtype(const Body& body) {
  int dtype = 0;
  std::apply([&](auto... zeros) { (body(zeros, dtype++), ...); }, ElementTypes{});
}

template <class F>
struct Refusing {
  template <class... T>
  static auto apply(T... values) {
    if (F::refuses(values...)) fail(NDB_INVALID_VALUE, F::name, ": ", F::refusal);
    return F::apply(values...);
  }
};

template <class F>
struct WithoutRounding {
  template <class A, class B>
  static bool apply(A a, B b) {
    return F::apply(static_cast<__int128_t>(a), static_cast<__int128_t>(b));
  }
};

template <class F, class T, size_t... I>
MapKernel integer_kernel(std::index_sequence<I...> /*operands*/) {
  using Checked = std::conditional_t<requires { F::refusal; }, Refusing<F>, F>;
  using Out = std::conditional_t<F::kGivesBool, bool, T>;
  return PlainLoop<Checked, Out,
                   std::conditional_t<F::kTyping == Typing::selection && I == 0, bool, T>...>::run;
}

// Integer totals wrap, so their order is of no account.
template <class F, class T, class Total>
struct PlainReduction {
  static void lines(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                    std::byte* to) {
    for (int64_t line = 0; line < count; ++line, from += stride * sizeof(T)) {
      Total total = +element_at<T>(from, 0);
      for (int64_t at = 1; at < length; ++at)
        total = F::apply(total, Total{element_at<T>(from, at)});
      reinterpret_cast<Total*>(to)[line] = total;
    }
  }

  static void columns(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                      std::byte* to) {
    auto* __restrict totals = reinterpret_cast<Total*>(to);
    for (int64_t at = 0; at < count; ++at) totals[at] = +element_at<T>(from, at);
    for (int64_t row = 1; row < length; ++row) {
      for (int64_t at = 0; at < count; ++at) {
        totals[at] = F::apply(totals[at], Total{element_at<T>(from, row * stride + at)});
      }
    }
  }

  static constexpr ReduceKernels kKernels{lines, columns};
};

}  // namespace

void install_integers(Kernels& table) {
  for_each_dtype([&]<class T>(T, int dtype) {
    for_each_dtype([&]<class To>(To, int to) { table.casts[dtype][to] = kCastKernel<T, To>; });
    if constexpr (!lanes::kIsFloat<T>) {
      for_each_formula(kFormulas, [&]<class F>(int position, F) {
        if constexpr (lanes::kIsBool<T> ? F::kOnBool : F::kOnIntegers) {
          table.formulas[position].by_dtype[dtype] =
              integer_kernel<F, T>(std::make_index_sequence<F::kArity>{});
        }
      });
      using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
      auto& [sum, product, max, min] = table.reductions;
      sum[dtype] = PlainReduction<lanes::Add, T, Wide>::kKernels;
      product[dtype] = PlainReduction<lanes::Multiply, T, Wide>::kKernels;
      max[dtype] = PlainReduction<lanes::Maximum, T, T>::kKernels;
      min[dtype] = PlainReduction<lanes::Minimum, T, T>::kKernels;
    }
  });
  for_each_formula(kFormulas, [&]<class F>(int position, F) {
    if constexpr (F::kTyping == Typing::comparison) {
      FormulaKernels& formula = table.formulas[position];
      formula.signed_with_unsigned = PlainLoop<WithoutRounding<F>, bool, int64_t, uint64_t>::run;
      formula.unsigned_with_signed = PlainLoop<WithoutRounding<F>, bool, uint64_t, int64_t>::run;
    }
  });
}

}  // namespace ndb::cpu::NDB_ISA
