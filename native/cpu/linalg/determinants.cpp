// Determinants, as products of pivots that keep their exponent apart.
#define NDB_WITHOUT_FMA  // this file is built for one instruction set on each kind of processor

#include "cpu/linalg/drivers.h"
#include "cpu/linalg/elimination.h"
#include "ops/math/log_reduction.h"

namespace ndb::cpu::linalg {
namespace {

template <class T>
class Determinant {
 public:
  explicit Determinant(const Matrix<T>& a) {
    const Lu<T> factors(a);
    exponent_ = -a.rows * std::ilogb(factors.scale());
    for (int64_t step = 0; step < a.rows; ++step) {
      const Wide pivot = without_exponent(converted<Wide>(factors.pivot(step)));
      fraction_ = without_exponent(fraction_ * (factors.swaps(step) ? -pivot : pivot));
    }
    if (fraction_ == Wide{}) fraction_ = {};  // without a sign
  }

  T value() const {
    return converted<T>(fraction_, static_cast<int>(std::clamp<int64_t>(exponent_, -4096, 4096)));
  }

  T sign() const {
    if constexpr (kIsComplex<T>) {
      return fraction_ == Wide{} ? T{} : converted<T>(fraction_ / modulus(fraction_));
    } else {
      return fraction_ > 0 ? 1 : fraction_ < 0 ? -1 : static_cast<T>(fraction_);
    }
  }

  RealOf<T> log_of_size() const {
    const double size = modulus(fraction_);
    if (size == 0 || !std::isfinite(size))
      return static_cast<RealOf<T>>(size == 0 ? -HUGE_VAL : size);
    lanes::Factored<double> factored = lanes::factor(size);
    factored.exponent += static_cast<double>(exponent_);
    return static_cast<RealOf<T>>(lanes::LogReduction<double>(factored).natural());
  }

 private:
  using Wide = std::conditional_t<kIsComplex<T>, Complex<double>, double>;

  // Times a power of two.
  template <class To, class From>
  static To converted(From x, int exponent = 0) {
    const auto part = [&](double each) {
      return static_cast<RealOf<To>>(exponent == 0 ? each : std::ldexp(each, exponent));
    };
    if constexpr (kIsComplex<To>) {
      return {part(x.re), part(x.im)};
    } else {
      return part(x);
    }
  }

  // Only a number whose square might leave the range of normal ones gives its exponent up.
  Wide without_exponent(Wide x) {
    const double size = std::max(std::abs(real_part(x)), std::abs(imaginary_part(x)));
    if ((size > 0x1p-256 && size < 0x1p256) || size == 0 || !std::isfinite(size)) return x;
    const int exponent = std::ilogb(size);
    exponent_ += exponent;
    return converted<Wide>(x, -exponent);
  }

  Wide fraction_ = 1;
  int64_t exponent_;
};

}  // namespace

void det(const Call& call) {
  for_each_typed_matrix(call, [&]<class T>(int64_t number, const Matrix<T>& a) {
    call.output.as<T>()[number] = Determinant<T>(a).value();
  });
}

void slogdet(const Call& call) {
  for_each_typed_matrix(call, [&]<class T>(int64_t number, const Matrix<T>& a) {
    const Determinant<T> determinant(a);
    call.output.as<T>()[number] = determinant.sign();
    call.more_outputs[0].as<RealOf<T>>()[number] = determinant.log_of_size();
  });
}

}  // namespace ndb::cpu::linalg
