// `//` and `%` of integers. No processor has a vector instruction for them, but doubles divide
// small integers exactly, and a multiplication stands in for dividing by one number.
#pragma once

#include "cpu/simd/plain_loop.h"
#include "cpu/simd/vector.h"
#include "ops/formulas/arithmetic.h"

namespace ndb::cpu::NDB_ISA {

// For numbers that fill only half a lane. GCC 12 would multiply all 64 bits of one.
template <class T>
NDB_LANE Vector<T> product_of_halves(Vector<T> a, T b) {
  // NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __AVX512F__
  if constexpr (sizeof(T) == 8)
    return Vector<T>(_mm512_maskz_mul_epu32(-1, __m512i(a), __m512i(Vector<T>{} + b)));
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 8)
    return Vector<T>(_mm256_mul_epu32(__m256i(a), __m256i(Vector<T>{} + b)));
#endif
  // NOLINTEND(portability-simd-intrinsics)
  return a * b;
}

template <class F, class T>
class IntegerDivision {
 public:
  static void run(const Stream* operands, std::byte* out, int64_t count) {
    if constexpr (sizeof(T) < 8) {
      const T divisor = element_at<T>(operands[1].data, 0);
      if (operands[1].repeated && !operands[0].repeated && divisor > 1 && count >= kGroup)
        return by_one_narrow_number(reinterpret_cast<const T*>(operands[0].data), divisor,
                                    reinterpret_cast<T*>(out), count);
    }
    Stream piece[] = {{operands[0].data, operands[0].repeated},
                      {operands[1].data, operands[1].repeated}};
    for (; count > 0; count -= kPiece, out += kPiece * sizeof(T)) {
      run_piece(piece, out, count < kPiece ? count : kPiece);
      for (Stream& operand : piece) operand.data += operand.repeated ? 0 : kPiece * sizeof(T);
    }
  }

 private:
  static constexpr int64_t kPiece = 512;
  static constexpr int64_t kGroup = kRepeatedBytes / sizeof(T);
  static constexpr bool kGivesQuotient = std::is_same_v<F, lanes::FloorDivide>;

  // Adding this rounds a small double to a whole number, which is then in the low bits.
  static constexpr double kShifter = 0x1.8p52;
  static constexpr int kSmallBits = 50;

  struct ThroughDoubles {
    NDB_LANE static double widened(int64_t x) {
      return lanes::bit_cast<double>(x + lanes::bits(kShifter)) - kShifter;
    }

    NDB_LANE static T apply(T dividend, T divisor) {
      const double a = widened(dividend);
      const double b = widened(divisor);
      // The nearest quotient is the floor or one more, and the remainder's sign shows which.
      const double nearest = (a / b + kShifter) - kShifter;
      const double rest = a - nearest * b;
      const double excess = rest * b < 0 ? 1 : 0;
      const double result = kGivesQuotient ? nearest - excess : rest + excess * b;
      return static_cast<T>(b == 0 ? 0 : lanes::bits(result + kShifter) - lanes::bits(kShifter));
    }
  };

  NDB_LANE static bool is_small(const Stream& operand, int64_t count) {
    constexpr uint64_t kOffset = std::is_signed_v<T> ? uint64_t{1} << (kSmallBits - 1) : 0;
    const auto* values = reinterpret_cast<const uint64_t*>(operand.data);
    int64_t left = operand.repeated ? 1 : count;
    uint64_t by_lane[kGroup] = {};
    for (; left >= kGroup; left -= kGroup, values += kGroup) {
      for (int lane = 0; lane < kGroup; ++lane) by_lane[lane] |= values[lane] + kOffset;
    }
    uint64_t bits = 0;
    for (const uint64_t lane : by_lane) bits |= lane;
    for (int64_t at = 0; at < left; ++at) bits |= values[at] + kOffset;
    return bits >> kSmallBits == 0;
  }

  // Granlund and Montgomery's method, for a divisor above 1. Flipping a negative dividend's bits,
  // and then the quotient's, makes it round down.
  static void by_one_number(const T* dividends, int64_t divisor, T* out, int64_t count) {
    const int shift = 63 - __builtin_clzll(divisor - 1);
    const auto multiplier = static_cast<uint64_t>((__uint128_t{1} << (64 + shift)) / divisor + 1);
    for (int64_t at = 0; at < count; ++at) {
      const int64_t dividend = dividends[at];
      const int64_t sign = dividend >> 63;
      const auto high = static_cast<uint64_t>(
          __uint128_t{multiplier} * static_cast<uint64_t>(dividend ^ sign) >> 64);
      const int64_t quotient = static_cast<int64_t>(high >> shift) ^ sign;
      out[at] = kGivesQuotient ? quotient : dividend - quotient * divisor;
    }
  }

  // The same in lanes of twice the width, first the even elements and then the odd. The
  // multiplier's leading bit is left out.
  static void by_one_narrow_number(const T* dividends, T divisor, T* out, int64_t count) {
    using Wide = std::conditional_t<sizeof(T) == 1, uint16_t,
                                    std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>>;
    using Pairs = Vector<Wide>;
    constexpr int kWidth = 8 * sizeof(T);
    const auto by = static_cast<uint64_t>(static_cast<std::make_unsigned_t<T>>(divisor));
    const int shift = 64 - __builtin_clzll(by - 1);
    const auto multiplier = static_cast<Wide>((((uint64_t{1} << shift) - by) << kWidth) / by + 1);
    const auto of_size = [&](Pairs size) __attribute__((always_inline)) {
      const Pairs quotient = ((product_of_halves(size, multiplier) >> kWidth) + size) >> shift;
      return kGivesQuotient ? quotient : size - product_of_halves(quotient, static_cast<Wide>(by));
    };
    const auto of = [&](Vector<T> dividend) __attribute__((always_inline)) {
      const auto sign = std::is_signed_v<T> ? Vector<T>(dividend < 0) : Vector<T>{};
      const auto sizes = Pairs(dividend ^ sign);
      const Pairs even = sizes & static_cast<Wide>((Wide{1} << kWidth) - 1);
      const auto result = Vector<T>(of_size(even) | of_size(sizes >> kWidth) << kWidth) ^ sign;
      // Flipping the dividend's bits counts its remainder from the other end.
      return kGivesQuotient ? result : result + (divisor & sign);
    };
    int64_t at = 0;
    for (; at + kLanes<T> <= count; at += kLanes<T>) store(out + at, of(load(dividends + at)));
    if (at == count) return;
    Vector<T> rest{};
    __builtin_memcpy(&rest, dividends + at, (count - at) * sizeof(T));
    rest = of(rest);
    __builtin_memcpy(out + at, &rest, (count - at) * sizeof(T));
  }

  NDB_LANE static void run_piece(const Stream* operands, std::byte* out, int64_t count) {
    if constexpr (sizeof(T) == 8) {
      if (!is_small(operands[0], count) || !is_small(operands[1], count)) {
        if constexpr (std::is_signed_v<T>) {
          const T divisor = element_at<T>(operands[1].data, 0);
          if (operands[1].repeated && !operands[0].repeated && divisor > 1) {
            return by_one_number(reinterpret_cast<const T*>(operands[0].data), divisor,
                                 reinterpret_cast<T*>(out), count);
          }
        }
        return PlainLoop<F, T, T, T>::run(operands, out, count);
      }
    }
    PlainLoop<ThroughDoubles, T, T, T>::run(operands, out, count);
  }
};

}  // namespace ndb::cpu::NDB_ISA
