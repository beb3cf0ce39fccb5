// Transforms short lines, one in each lane.
#pragma once

#include "cpu/fourier/panel_transform.h"
#include "cpu/fourier/problem.h"

namespace ndb::cpu::fourier {

template <class T>
class ShortTransform {
 public:
  static bool suits(const Problem& problem) {
    // Higher leaves a lone line slow, and panels outside L1. Lower leaves a long transform's lanes
    // empty.
    constexpr int64_t kMostPoints = 512;
    return problem.points() <= kMostPoints && has_radices(problem.points());
  }

  explicit ShortTransform(const Problem& problem)
      : problem_(problem), transform_(problem.points(), problem.inverse), pairing_(problem) {
    if (!problem.real || problem.is_paired() || !problem.inverse) return;
    for (int64_t at = 0; at < problem.length; ++at)
      real_slots_.push_back(transform_.slots()[2 * at]);
  }

  int64_t bytes() const { return transform_.bytes() + pairing_.bytes() + bytes_of(real_slots_); }
  PanelGroup<T> group(bool far_apart) const { return {problem_.points() + 1, far_apart}; }

  // Of as many lines as the panels hold.
  void run(const Sheet<T>& in, const Sheet<T>& out, T scale, Panels<T> panels) const {
    const int64_t count = divide_up(in.lines, kernels_.lanes);
    const bool is_odd_real = problem_.real && !problem_.is_paired();
    if (is_odd_real) std::fill(panels[0], panels[count], T{});
    kernels_.load(in, panels, is_odd_real && !problem_.inverse ? 2 : 1);
    for (int64_t at = 0; at < count; ++at) transform(panels[at]);
    if (real_slots_.empty()) {
      kernels_.store(panels, transform_.slots(), scale, out);
    } else {
      kernels_.store(panels, real_slots_.data(), 2 * scale, out);
    }
  }

 private:
  void transform(T* panel) const {
    const bool is_paired = problem_.is_paired();
    if (is_paired && problem_.inverse) kernels_.untangle_panel(pairing_.job(), panel, nullptr);
    if (!real_slots_.empty()) {
      // The result is doubled for the missing conjugates, but the first frequency has none.
      for (int64_t lane = 0; lane < kernels_.lanes; ++lane) {
        panel[lane] /= 2;
        panel[kernels_.lanes + lane] = 0;
      }
    }
    transform_.run(panel, panel);
    if (is_paired && !problem_.inverse)
      kernels_.untangle_panel(pairing_.job(), panel, transform_.slots());
  }

  const TypedKernels<T>& kernels_ = kernels_of<T>();
  Problem problem_;
  PanelTransform<T> transform_;
  Pairing<T> pairing_;
  std::vector<int32_t> real_slots_;  // only on the way back to an odd number of reals
};

}  // namespace ndb::cpu::fourier
