// The mixed-radix transform of the lines in a panel.
#pragma once

#include <vector>

#include "core/host_memory.h"
#include "core/shape.h"
#include "cpu/fourier/factors.h"
#include "cpu/fourier/kernels.h"
#include "cpu/fourier/roots.h"

namespace ndb::cpu::fourier {

template <class... Tables>
int64_t bytes_of(const Tables&... tables) {
  return (std::span(tables).size_bytes() + ...);
}

// The panels that one thread works on at a time.
template <class T>
class PanelGroup {
 public:
  // Lines whose points lie far apart come in wider groups, since memory is slow in short pieces.
  PanelGroup(int64_t points, bool far_apart, bool with_spare = false)
      : lanes_(kernels_of<T>().lanes),
        stride_((2 * points + 1) * lanes_),
        spare_(with_spare ? 1 : 0) {
    const int64_t bytes = stride_ * sizeof(T);
    const int64_t wide =
        std::min<int64_t>(kWideBytes / (2 * lanes_ * sizeof(T)), kBytesInL2 / bytes);
    count_ = std::max<int64_t>({1, kBytesInL1 / bytes, far_apart ? wide : 1});
  }

  int64_t lines() const { return count_ * lanes_; }
  // In the thread's scratch memory.
  Panels<T> panels() const {
    return {reinterpret_cast<T*>(thread_scratch((count_ + spare_) * stride_ * sizeof(T))), stride_};
  }

 private:
  static constexpr int64_t kWideBytes = 512, kBytesInL1 = 13'000, kBytesInL2 = 300'000;

  int64_t lanes_, stride_, spare_, count_;
};

template <class T>
class PanelTransform {
 public:
  // The kernels only go forward. The inverse has the same points, at the negated frequencies.
  PanelTransform(int64_t length, bool inverse) : length_(length) {
    const Roots roots(length, false);
    const std::vector<int64_t> radices = radices_of(length);
    roots_.reserve(2 * length);  // so that the passes' pointers stay valid
    std::vector<int64_t> positions{0};
    int64_t blocks = 1;
    for (const int64_t radix : radices) {
      const int64_t span = length / blocks / radix;
      const Complex<T>* start = roots_.data() + roots_.size();
      for (int64_t at = 0; at < radix; ++at) roots_.push_back(roots.as<T>(at * blocks * span));
      for (int64_t at = 1; at < span; ++at) {
        for (int64_t wing = 1; wing < radix; ++wing)
          roots_.push_back(roots.as<T>(at * wing * blocks));
      }
      passes_.push_back({radix, span, start, start + radix});
      for (int64_t at = blocks; at < blocks * radix; ++at)
        positions.push_back(positions[at - blocks] + span);
      blocks *= radix;
    }
    if (inverse) std::reverse(positions.begin() + 1, positions.end());
    for (const int64_t position : positions) {
      for (const int part : {0, 1}) slots_.push_back(static_cast<int32_t>(2 * position + part));
    }
  }
  PanelTransform(const PanelTransform&) = delete;
  PanelTransform& operator=(const PanelTransform&) = delete;

  int64_t length() const { return length_; }
  int64_t bytes() const { return 2 * bytes_of(roots_) + bytes_of(slots_); }

  void run(const T* from, T* to) const { kernels_.run_passes(passes_, from, to); }
  // Where `run` leaves a point of the result, and each real.
  int64_t position(int64_t point) const { return slots_[2 * point] / 2; }
  const int32_t* slots() const { return slots_.data(); }

 private:
  const TypedKernels<T>& kernels_ = kernels_of<T>();
  int64_t length_;
  std::vector<Complex<T>> roots_;
  std::vector<Pass<T>> passes_;
  std::vector<int32_t> slots_;
};

}  // namespace ndb::cpu::fourier
