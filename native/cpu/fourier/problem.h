// What is to be done with each line.
#pragma once

#include <cstdint>

namespace ndb::cpu::fourier {

// A real transform goes forward from reals, and back to them. It has the frequencies up to
// length / 2.
struct Problem {
  int64_t length;
  bool real, inverse;

  // An even number of reals are transformed as half as many complex points.
  bool is_paired() const { return real && length % 2 == 0; }
  bool is_odd_real() const { return real && length % 2 == 1; }
  int64_t points() const { return is_paired() ? length / 2 : length; }
  int64_t frequencies() const { return real ? length / 2 + 1 : length; }
  int64_t results() const { return inverse ? length : frequencies(); }
};

}  // namespace ndb::cpu::fourier
