// Roots of unity, with the same bits on every processor.
#pragma once

#include "core/complex.h"

namespace ndb::cpu::fourier {

// The powers of exp(-2πi / order), or of its conjugate. A power is at least 0 and below the order.
class Roots {
 public:
  Roots(int64_t order, bool inverse);

  // The root less `offset`, which is subtracted before rounding.
  Complex<double> at(int64_t power, double offset = 0) const;

  template <class T>
  Complex<T> as(int64_t power, double offset = 0) const {
    const Complex<double> root = at(power, offset);
    return {static_cast<T>(root.re), static_cast<T>(root.im)};
  }

 private:
  int64_t order_;
  bool inverse_;
  double steps_per_power_;
  double radians_per_unit_;  // of the remainder that `at` leaves
};

}  // namespace ndb::cpu::fourier
