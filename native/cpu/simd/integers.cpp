// Elementwise ops, reductions and products for bool and the integers, and every cast.
#include "core/error.h"
#include "cpu/simd/install.h"
#include "cpu/simd/integer_division.h"
#include "cpu/simd/plain_loop.h"
#include "cpu/simd/vector.h"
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

template <class F, class... Formulas>
constexpr bool kIsAmong = (std::is_same_v<F, Formulas> || ...);

// These give the same bits with or without a sign, so one kernel serves both types.
template <class F>
constexpr bool kIgnoresSign =
    kIsAmong<F, lanes::Add, lanes::Subtract, lanes::Multiply, lanes::Positive, lanes::Negative,
             lanes::Square, lanes::FusedMultiplyAdd, lanes::Equal, lanes::NotEqual, lanes::Where,
             lanes::Floor, lanes::Ceil, lanes::Trunc, lanes::Round, lanes::BitwiseAnd,
             lanes::BitwiseOr, lanes::BitwiseXor, lanes::BitwiseInvert, lanes::LeftShift>;

template <class T, bool kDropsSign>
using UnsignedIf =
    typename std::conditional_t<kDropsSign && std::is_integral_v<T> && std::is_signed_v<T>,
                                std::make_unsigned<T>, std::type_identity<T>>::type;

template <class From, class To>
MapKernel cast_kernel() {
  constexpr bool kWraps = std::is_integral_v<From> && std::is_integral_v<To>;
  return kCastKernel<UnsignedIf<From, kWraps && sizeof(To) <= sizeof(From)>,
                     UnsignedIf<To, kWraps>>;
}

// With one exponent for all, each step of squaring and multiplying is a loop of its own.
template <class T>
void raise(const Stream* operands, std::byte* out, int64_t count) {
  const T exponent = element_at<T>(operands[1].data, 0);
  if (!operands[1].repeated || operands[0].repeated || exponent < 1)
    return PlainLoop<Refusing<lanes::Pow>, T, T, T>::run(operands, out, count);
  using Bits = std::make_unsigned_t<T>;
  constexpr int64_t kPiece = 2048 / sizeof(T);
  const auto multiply = [](const std::byte* a, const std::byte* b, std::byte* to, int64_t length) {
    const Stream factors[] = {{a, false}, {b, false}};
    PlainLoop<lanes::Multiply, Bits, Bits, Bits>::run(factors, to, length);
  };
  alignas(kRepeatedBytes) std::byte power[kPiece * sizeof(T)];
  for (int64_t first = 0; first < count; first += kPiece) {
    const int64_t length = count - first < kPiece ? count - first : kPiece;
    const std::byte* base = operands[0].data + first * sizeof(T);
    __builtin_memcpy(power, base, length * sizeof(T));
    for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; --bit) {
      multiply(power, power, power, length);
      if ((exponent >> bit & 1) != 0) multiply(power, base, power, length);
    }
    __builtin_memcpy(out + first * sizeof(T), power, length * sizeof(T));
  }
}

template <class F, class T, size_t... I>
MapKernel integer_kernel(std::index_sequence<I...> /*operands*/) {
  if constexpr (requires { typename F::OnIntegers; }) {
    return integer_kernel<typename F::OnIntegers, T>(std::index_sequence<I...>{});
  } else if constexpr (kIsAmong<F, lanes::FloorDivide, lanes::Remainder>) {
    return IntegerDivision<F, T>::run;
  } else if constexpr (kIsAmong<F, lanes::Pow>) {
    return raise<T>;
  } else {
    using Checked = std::conditional_t<requires { F::refusal; }, Refusing<F>, F>;
    using Out = std::conditional_t<F::kGivesBool, bool, T>;
    using In =
        std::conditional_t<kIsAmong<F, lanes::Maximum, lanes::Minimum, lanes::Clip, lanes::Where>,
                           AsNumber<T>, T>;
    return PlainLoop<
        Checked, Out,
        std::conditional_t<F::kTyping == Typing::selection && I == 0, bool, In>...>::run;
  }
}

// Integer totals wrap, so their order is of no account.
template <class F, class T, class Total>
struct PlainReduction {
  // Narrower lanes take more terms at a time, and no line is long enough to overflow them.
  static_assert(kLongestColumns <= 1 << 15);
  using Running =
      std::conditional_t<kIsAmong<F, lanes::Add> && sizeof(T) <= 2,
                         std::conditional_t<lanes::kIsBool<T>, uint16_t, int32_t>, Total>;

  NDB_LANE static Total line(const std::byte* from, int64_t length) {
    // With more than a vector of terms, the compiler keeps the lanes in memory.
    constexpr int64_t kGroup = kVectorBytes / sizeof(T);
    constexpr bool kChooses = kIsAmong<F, lanes::Maximum, lanes::Minimum>;
    const auto term = [&](int64_t at) { return Running(element_at<AsNumber<T>>(from, at)); };
    Running total = kChooses ? term(0) : kIsAmong<F, lanes::Multiply>;
    if (length >= kGroup) {
      Running by_lane[kGroup];
      for (int lane = 0; lane < kGroup; ++lane) by_lane[lane] = total;
      for (; length >= kGroup; length -= kGroup, from += kGroup * sizeof(T)) {
        for (int lane = 0; lane < kGroup; ++lane)
          by_lane[lane] = F::apply(by_lane[lane], term(lane));
      }
      for (int lane = 0; lane < kGroup; ++lane) total = F::apply(total, by_lane[lane]);
    }
    for (int64_t at = 0; at < length; ++at) total = F::apply(total, term(at));
    return total;
  }

  // `any` and `all`, which stop at the first stretch that decides them.
  NDB_LANE static bool truth_of(const std::byte* from, int64_t length) {
    constexpr bool kDecisive = kIsAmong<F, lanes::Maximum>;
    for (int64_t at = 0, most = 512; at < length; at += most, most *= 8) {
      const int64_t count = length - at < most ? length - at : most;
      if ((PlainReduction<F, uint8_t, uint8_t>::line(from + at, count) != 0) == kDecisive)
        return kDecisive;
    }
    return !kDecisive;
  }

  static void lines(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                    std::byte* to) {
    auto* totals = reinterpret_cast<Total*>(to);
    if (length <= 4 && count >= 16) {
      // A pass for each place in the lines has no branch that their ends could upset.
      const auto term = [&](int64_t at) { return element_at<AsNumber<T>>(from, at * stride); };
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number
      for (int64_t at = 0; at < count; ++at) totals[at] = term(at);
      for (from += sizeof(T); --length > 0; from += sizeof(T)) {
#pragma GCC unroll 4
        for (int64_t at = 0; at < count; ++at) totals[at] = Accumulate::apply(totals[at], term(at));
      }
      return;
    }
    for (int64_t at = 0; at < count; ++at, from += stride * sizeof(T)) {
      if constexpr (lanes::kIsBool<Total>) {
        totals[at] = truth_of(from, length);
      } else {
        totals[at] = line(from, length);
      }
    }
  }

  struct Accumulate {
    template <class Sum, class Term>
    NDB_LANE static Sum apply(Sum total, Term term) {
      if constexpr (lanes::kIsBool<Sum>) {
        return kIsAmong<F, lanes::Maximum> ? total | (term != 0) : total & (term != 0);
      } else {
        return F::apply(total, Sum(term));
      }
    }
  };

  static void columns(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                      std::byte* to) {
    // Narrow rows that touch each other are taken many at a time.
    constexpr int64_t kTogether = 64;
    constexpr int64_t kNarrow = 16;
    if (stride != count || count > kNarrow || length < 2 * kTogether)
      return rows(from, length, stride, count, to);
    alignas(kRepeatedBytes) Total wide[kTogether * kNarrow];
    const int64_t width = kTogether * count;
    rows(from, length / kTogether, width, width, reinterpret_cast<std::byte*>(wide));
    const int64_t done = length / kTogether * width;
    for (int64_t at = done; at < length * count; ++at)
      wide[at - done] = Accumulate::apply(wide[at - done], element_at<AsNumber<T>>(from, at));
    for (int64_t at = width - 1; at >= count; --at)
      wide[at - count] = Accumulate::apply(wide[at - count], wide[at]);
    __builtin_memcpy(to, wide, count * sizeof(Total));
  }

  static void rows(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                   std::byte* to) {
    Stream operands[] = {{to, false}, {from, false}};
    cast_kernel<T, Total>()(operands + 1, to, count);
    for (int64_t row = 1; row < length; ++row) {
      operands[1].data += stride * sizeof(T);
      PlainLoop<Accumulate, Total, Total, AsNumber<T>>::run(operands, to, count);
    }
  }

  static constexpr ReduceKernels kKernels{lines, columns};
};

// The sum of bools is whether any is true.
template <class T>
struct PlainProduct {
  static constexpr int kGroup = kRepeatedBytes / sizeof(T);
  // Rows of the right matrix that are read side by side. Fewer store the sums more often; more
  // upset the processor's prefetching.
  static constexpr int64_t kTerms = 16;
  using Sum = std::conditional_t<lanes::kIsBool<T>, uint8_t, T>;

  NDB_LANE static Sum element(const std::byte* from, int64_t at) {
    return element_at<AsNumber<T>>(from, at);
  }
  NDB_LANE static Sum add_product(Sum sum, Sum a, Sum b) {
    return lanes::kIsBool<T> ? sum | (a & b) : sum + a * b;
  }

  static void dot(const std::byte* a, const std::byte* b, int64_t length, std::byte* to) {
    Sum by_lane[kGroup] = {};
    int64_t at = 0;
    for (; at + kGroup <= length; at += kGroup) {
      for (int lane = 0; lane < kGroup; ++lane)
        by_lane[lane] = add_product(by_lane[lane], element(a, at + lane), element(b, at + lane));
    }
    Sum total = 0;
    for (const Sum lane : by_lane) total = add_product(total, lane, 1);
    for (; at < length; ++at) total = add_product(total, element(a, at), element(b, at));
    *reinterpret_cast<Sum*>(to) = total;
  }

  static void rows(Grid left, const std::byte* right, int64_t count, int64_t terms, int64_t columns,
                   std::byte* out) {
    const bool are_dots = columns == 1 && left.column_stride == 1 && terms >= kGroup;
    for (int64_t done = 0; count > 0; count -= done) {
      done = !are_dots && count >= kRows ? kRows : 1;
      if (are_dots) {
        dot(left.data, right, terms, out);
      } else {
        (done == 1 ? some_rows<1> : some_rows<kRows>)(left, right, terms, columns, out);
      }
      left.data += done * left.row_stride * int64_t{sizeof(T)};
      out += done * columns * sizeof(T);
    }
  }

 private:
  static constexpr int kRows = 4;

  template <int Count>
  static void some_rows(Grid left, const std::byte* right, int64_t terms, int64_t columns,
                        std::byte* out) {
    for (int64_t first = 0; first < terms; first += kTerms) {
      const int64_t end = first + kTerms < terms ? first + kTerms : terms;
      int64_t column = 0;
      const auto add_tiles = [&]<int Bytes, int Vectors>() __attribute__((always_inline)) {
        constexpr int kWidth = Bytes / sizeof(T);
        using V = typename VectorOf<Sum, kWidth>::Type;
        for (; column + Vectors * kWidth <= columns; column += Vectors * kWidth) {
          V sums[Count * Vectors] = {};
          const auto each = [&](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 8
            for (int at = 0; at < Count * Vectors; ++at)
              body(sums[at], at / Vectors, column + at % Vectors * kWidth);
          };
          for (int64_t term = first; term < end; ++term) {
            each([&](V& sum, int row, int64_t at) {
              const Sum factor =
                  element(left.data, row * left.row_stride + term * left.column_stride);
              V line;
              __builtin_memcpy(&line, right + (term * columns + at) * sizeof(T), Bytes);
              sum = lanes::kIsBool<T> ? sum | (V(line != 0) & factor) : sum + line * factor;
            });
          }
          each([&](V sum, int row, int64_t at) {
            std::byte* to = out + (row * columns + at) * sizeof(T);
            V earlier{};
            if (first > 0) __builtin_memcpy(&earlier, to, Bytes);
            sum = lanes::kIsBool<T> ? sum | earlier : sum + earlier;
            __builtin_memcpy(to, &sum, Bytes);
          });
        }
      };
      add_tiles.template operator()<kVectorBytes, 2>();
      if constexpr (kVectorBytes > 16) add_tiles.template operator()<kVectorBytes, 1>();
      add_tiles.template operator()<16, 1>();
      if constexpr (sizeof(T) < 4) add_tiles.template operator()<4 * sizeof(T), 1>();
      add_tiles.template operator()<sizeof(T), 1>();
    }
  }
};

}  // namespace

void install_integers(Kernels& table) {
  for_each_dtype([&]<class T>(T, int dtype) {
    for_each_dtype([&]<class To>(To, int to) { table.casts[dtype][to] = cast_kernel<T, To>(); });
    if constexpr (!lanes::kIsFloat<T>) {
      for_each_formula(kFormulas, [&]<class F>(int position, F) {
        if constexpr (lanes::kIsBool<T> ? F::kOnBool : F::kOnIntegers) {
          table.formulas[position].by_dtype[dtype] =
              integer_kernel<F, UnsignedIf<T, kIgnoresSign<F>>>(
                  std::make_index_sequence<F::kArity>{});
        }
      });
      table.dots[dtype] = PlainProduct<UnsignedIf<T, true>>::dot;
      table.integer_rows[dtype] = PlainProduct<UnsignedIf<T, true>>::rows;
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
