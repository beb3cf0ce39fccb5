// Bluestein's algorithm. Since 2jk = j² + k² - (k - j)², a transform of any length is a convolution
// with a chirp, and that can be padded to a quick length.
#pragma once

#include "core/local_buffer.h"
#include "cpu/fourier/four_step.h"

namespace ndb::cpu::fourier {

template <class T>
class Bluestein {
 public:
  // Only the first `inputs` points are read, and the first `outputs` written. The padded length
  // must be at least their sum less one.
  Bluestein(int64_t length, int64_t inputs, int64_t outputs, const Split& padded, bool inverse)
      : inputs_(inputs),
        outputs_(outputs),
        transform_(padded, false),
        filter_(transform_.length()) {
    const Roots roots(2 * length, inverse);
    chirp_.reserve(length);
    for (int64_t at = 0, square = 0; at < length; ++at) {
      chirp_.push_back(roots.as<T>(square));
      square += 2 * at + 1;
      if (square >= 2 * length) square -= 2 * length;
    }
    // The conjugate of a transform is the transform of the conjugates in reverse.
    std::copy_n(chirp_.begin(), inputs, filter_.begin());
    std::copy_n(chirp_.begin() + 1, outputs - 1, filter_.rbegin());
    LocalBuffer work(transform_.work_reals() * sizeof(T));
    const auto scale = static_cast<T>(1 / static_cast<double>(transform_.length()));
    transform_.run(&filter_[0].re, &filter_[0].re, scale, reinterpret_cast<T*>(work.data()));
  }

  int64_t bytes() const { return transform_.bytes() + bytes_of(chirp_, filter_); }
  int64_t work_reals() const { return 2 * transform_.length() + transform_.work_reals(); }

  // It may work in place.
  void run(const T* from, T* to, T scale, T* work) const {
    const int64_t padded = transform_.length();
    T* rest = work + 2 * padded;
    multiply(from, {1, 1}, chirp_, work, inputs_);
    std::fill(work + 2 * inputs_, rest, T{});
    transform_.run(work, work, 1, rest);
    // A forward transform between two conjugations is the inverse.
    multiply(work, {1, -1}, filter_, work, padded);
    transform_.run(work, work, 1, rest);
    multiply(work, {scale, -scale}, chirp_, to, outputs_);
  }

 private:
  static void multiply(const T* from, Complex<T> scales, const std::vector<Complex<T>>& by, T* to,
                       int64_t points) {
    parallel_ranges(points, 1, [&](int64_t begin, int64_t end) {
      kernels_of<T>().multiply(from + 2 * begin, scales, &by[begin], to + 2 * begin, end - begin);
    });
  }

  int64_t inputs_, outputs_;
  FourStep<T> transform_;
  std::vector<Complex<T>> chirp_;
  std::vector<Complex<T>> filter_;  // the conjugate of the transform of the chirp's conjugate
};

}  // namespace ndb::cpu::fourier
