// What is to be done with each line.
#pragma once

#include <vector>

#include "cpu/fourier/kernels.h"
#include "cpu/fourier/roots.h"

namespace ndb::cpu::fourier {

// A real transform goes forward from reals, and back to them. It has the frequencies up to
// length / 2.
struct Problem {
  int64_t length;
  bool real, inverse;

  // An even number of reals are transformed as half as many complex points.
  bool is_paired() const { return real && length % 2 == 0; }
  int64_t points() const { return is_paired() ? length / 2 : length; }
  int64_t frequencies() const { return real ? length / 2 + 1 : length; }
};

// The twiddles of a paired problem.
template <class T>
class Pairing {
 public:
  explicit Pairing(const Problem& problem) : job_{problem.points(), nullptr, problem.inverse} {
    if (!problem.is_paired()) return;
    const Roots roots(4 * problem.length, problem.inverse);
    twiddles_.reserve(job_.half / 2 + 1);
    // Each is a quarter turn past the root of its frequency.
    for (int64_t at = 0; at <= job_.half / 2; ++at)
      twiddles_.push_back(roots.as<T>(4 * at + problem.length));
    job_.twiddles = twiddles_.data();
  }
  Pairing(const Pairing&) = delete;
  Pairing& operator=(const Pairing&) = delete;

  const Untangling<T>& job() const { return job_; }
  int64_t count() const { return std::ssize(twiddles_); }
  int64_t bytes() const { return count() * sizeof(Complex<T>); }

 private:
  Untangling<T> job_;
  std::vector<Complex<T>> twiddles_;
};

}  // namespace ndb::cpu::fourier
