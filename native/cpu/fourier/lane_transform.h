// Transforms short lines, one in each lane.
#pragma once

#include <optional>

#include "cpu/fourier/four_step.h"
#include "cpu/fourier/problem.h"

namespace ndb::cpu::fourier {

template <class T>
class LaneTransform {
 public:
  // With `four_step` it takes those same steps, and otherwise one series of passes.
  LaneTransform(const Problem& problem, const Untangling<T>& untangling,
                const FourStep<T>* four_step)
      : problem_(problem), untangling_(untangling), four_step_(four_step) {
    const int64_t points = problem.points();
    if (four_step == nullptr) direct_.emplace(points, problem.inverse);
    const bool from_odd = problem.is_odd_real() && !problem.inverse;
    const bool to_odd = problem.is_odd_real() && problem.inverse;
    const auto add = [](std::vector<int32_t>& slots, int64_t position, bool only_real) {
      slots.push_back(static_cast<int32_t>(2 * position));
      if (!only_real) slots.push_back(slots.back() + 1);
    };
    for (int64_t at = 0; at < points; ++at) {
      add(in_slots_, direct_ ? at : four_step->position_before(at), from_odd);
      add(out_slots_, direct_ ? direct_->position(at) : four_step->position_after(at), to_odd);
    }
    // For the last frequency of paired reals.
    add(in_slots_, points, false);
    add(out_slots_, points, false);
  }

  int64_t bytes() const {
    return (direct_ ? direct_->bytes() : 0) + bytes_of(in_slots_, out_slots_);
  }
  PanelGroup<T> group(bool far_apart) const {
    return {problem_.points() + 1, far_apart, /*with_spare=*/four_step_ != nullptr};
  }

  // Of no more lines than the group holds.
  void run(const Sheet<T>& in, const Sheet<T>& out, T scale, Panels<T> panels) const {
    const int64_t count = divide_up(in.lines, kernels_.lanes);
    if (problem_.is_odd_real()) std::fill(panels[0], panels[count], T{});
    kernels_.load(in, panels, in_slots_.data());
    for (int64_t at = 0; at < count; ++at) {
      if (problem_.real && problem_.inverse) prepare_spectrum(panels[at]);
      direct_ ? direct_->run(panels[at], panels[at])
              : four_step_->run_on_panel(panels[at], panels[count]);
      if (problem_.is_paired() && !problem_.inverse)
        kernels_.untangle_panel(untangling_, panels[at], out_slots_.data());
    }
    if (problem_.is_odd_real() && problem_.inverse) scale *= 2;
    kernels_.store(panels, out_slots_.data(), scale, out);
  }

 private:
  void prepare_spectrum(T* panel) const {
    if (problem_.is_paired()) return kernels_.untangle_panel(untangling_, panel, in_slots_.data());
    // The result is doubled for the missing conjugates, but the first frequency has none.
    for (int64_t lane = 0; lane < kernels_.lanes; ++lane) {
      panel[lane] /= 2;
      panel[kernels_.lanes + lane] = 0;
    }
  }

  const TypedKernels<T>& kernels_ = kernels_of<T>();
  Problem problem_;
  Untangling<T> untangling_;
  const FourStep<T>* four_step_;
  std::optional<PanelTransform<T>> direct_;
  std::vector<int32_t> in_slots_, out_slots_;
};

}  // namespace ndb::cpu::fourier
