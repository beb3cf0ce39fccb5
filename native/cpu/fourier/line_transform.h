// Transforms one dense line at a time.
#pragma once

#include <optional>

#include "cpu/fourier/bluestein.h"
#include "cpu/fourier/problem.h"

namespace ndb::cpu::fourier {

// Longer lines are never transformed one in each lane, since their panels would leave L2.
constexpr int64_t kMostInLanes = 2048;

template <class T>
class LineTransform {
 public:
  LineTransform(const Problem& problem, const Untangling<T>& untangling)
      : problem_(problem), untangling_(untangling) {
    const int64_t points = problem.points();
    // Two transforms and three products. Short lines often come in batches, which fill the lanes of
    // any split.
    const double bluestein_cost = points <= kMostInLanes ? 4 : 2.3;
    const int64_t needed = problem.is_paired() ? points : problem.frequencies();
    const Split whole = best_split(points, FourStep<T>::kBlock);
    const Split padded = best_padded_split(points + needed - 1, FourStep<T>::kBlock);
    if (whole.cost <= bluestein_cost * padded.cost) {
      four_step_.emplace(whole, problem.inverse);
    } else {
      bluestein_.emplace(points, problem.inverse ? needed : points,
                         problem.inverse ? points : needed, padded, problem.inverse);
    }
  }

  const FourStep<T>* four_step() const { return four_step_ ? &*four_step_ : nullptr; }
  int64_t bytes() const { return four_step_ ? four_step_->bytes() : bluestein_->bytes(); }
  int64_t work_reals() const {
    return complex_work_reals() + (problem_.is_odd_real() ? 2 * problem_.length : 0);
  }

  // As FourStep::run.
  void run(const T* from, T* to, T scale, T* work, std::array<int64_t, 2> next) const {
    if (!problem_.real) {
      run_complex(from, to, scale, work, next);
    } else if (problem_.is_odd_real()) {
      problem_.inverse ? run_to_odd(from, to, scale, work) : run_from_odd(from, to, scale, work);
    } else if (problem_.inverse) {
      untangle(from, to);
      run_complex(to, to, scale, work, next);
    } else {
      run_complex(from, to, scale, work, next);
      untangle(to, to);
    }
  }

 private:
  int64_t complex_work_reals() const {
    return four_step_ ? four_step_->work_reals() : bluestein_->work_reals();
  }

  void run_complex(const T* from, T* to, T scale, T* work, std::array<int64_t, 2> next = {}) const {
    four_step_ ? four_step_->run(from, to, scale, work, next)
               : bluestein_->run(from, to, scale, work);
  }

  void untangle(const T* from, T* to) const {
    parallel_ranges(untangling_.half / 2 + 1, 2, [&](int64_t begin, int64_t end) {
      kernels_of<T>().untangle_line(untangling_, from, to, begin, end);
    });
  }

  void run_from_odd(const T* from, T* to, T scale, T* work) const {
    T* line = work + complex_work_reals();
    kernels_of<T>().widen(from, line, problem_.length);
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
    kernels_of<T>().narrow(line, to, problem_.length);
  }

  Problem problem_;
  Untangling<T> untangling_;
  std::optional<FourStep<T>> four_step_;
  std::optional<Bluestein<T>> bluestein_;
};

}  // namespace ndb::cpu::fourier
