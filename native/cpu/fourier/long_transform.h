// Transforms one dense line at a time.
#pragma once

#include <optional>

#include "cpu/fourier/bluestein.h"
#include "cpu/fourier/problem.h"

namespace ndb::cpu::fourier {

template <class T>
class LongTransform {
 public:
  explicit LongTransform(const Problem& problem) : problem_(problem), pairing_(problem) {
    // Two transforms and three products.
    constexpr double kBluesteinCost = 2.3;
    const int64_t points = problem.points();
    const int64_t needed = problem.is_paired() ? points : problem.frequencies();
    const Split whole = best_split(points, FourStep<T>::kBlock);
    const Split padded = best_padded_split(points + needed - 1, FourStep<T>::kBlock);
    if (whole.cost <= kBluesteinCost * padded.cost) {
      four_step_.emplace(whole, problem.inverse);
    } else {
      bluestein_.emplace(points, problem.inverse ? needed : points,
                         problem.inverse ? points : needed, padded, problem.inverse);
    }
  }

  int64_t bytes() const {
    return pairing_.bytes() + (four_step_ ? four_step_->bytes() : bluestein_->bytes());
  }
  int64_t work_reals() const {
    return complex_work_reals() +
           (problem_.real && !problem_.is_paired() ? 2 * problem_.length : 0);
  }

  // It may work in place.
  void run(const T* from, T* to, T scale, T* work) const {
    if (!problem_.real) {
      run_complex(from, to, scale, work);
    } else if (!problem_.is_paired()) {
      problem_.inverse ? run_to_odd(from, to, scale, work) : run_from_odd(from, to, scale, work);
    } else if (problem_.inverse) {
      untangle(from, to);
      run_complex(to, to, scale, work);
    } else {
      run_complex(from, to, scale, work);
      untangle(to, to);
    }
  }

 private:
  int64_t complex_work_reals() const {
    return four_step_ ? four_step_->work_reals() : bluestein_->work_reals();
  }

  void run_complex(const T* from, T* to, T scale, T* work) const {
    four_step_ ? four_step_->run(from, to, scale, work) : bluestein_->run(from, to, scale, work);
  }

  void untangle(const T* from, T* to) const {
    parallel_ranges(pairing_.count(), 2, [&](int64_t begin, int64_t end) {
      kernels_of<T>().untangle_line(pairing_.job(), from, to, begin, end);
    });
  }

  void run_from_odd(const T* from, T* to, T scale, T* work) const {
    T* line = work + complex_work_reals();
    for (int64_t at = 0, length = problem_.length; at < length; ++at) {
      line[2 * at] = from[at];
      line[2 * at + 1] = 0;
    }
    run_complex(line, line, scale, work);
    std::copy_n(line, 2 * problem_.frequencies(), to);
    to[1] = 0;
  }

  // The result is doubled for the missing conjugates, but the first frequency has none.
  void run_to_odd(const T* from, T* to, T scale, T* work) const {
    T* line = work + complex_work_reals();
    std::fill(std::copy_n(from, 2 * problem_.frequencies(), line), line + 2 * problem_.length, T{});
    line[0] /= 2;
    line[1] = 0;
    run_complex(line, line, 2 * scale, work);
    for (int64_t at = 0, length = problem_.length; at < length; ++at) to[at] = line[2 * at];
  }

  Problem problem_;
  Pairing<T> pairing_;
  std::optional<FourStep<T>> four_step_;
  std::optional<Bluestein<T>> bluestein_;
};

}  // namespace ndb::cpu::fourier
