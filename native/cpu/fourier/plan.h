// The tables for one problem, and the one or two ways of running it. Both give the same bits.
#pragma once

#include "cpu/fourier/lane_transform.h"
#include "cpu/fourier/line_transform.h"

namespace ndb::cpu::fourier {

template <class T>
class Plan {
 public:
  explicit Plan(const Problem& problem) : points_(problem.points()) {
    if (problem.is_paired()) {
      // Each is a quarter turn past the root of its frequency.
      const Roots roots(4 * problem.length, problem.inverse);
      twiddles_.reserve(points_ / 2 + 1);
      for (int64_t at = 0; at <= points_ / 2; ++at)
        twiddles_.push_back(roots.as<T>(4 * at + problem.length));
    }
    const Untangling<T> untangling{points_, twiddles_.data(), problem.inverse};
    if (points_ <= kMostUnsplit && has_radices(points_)) {
      by_lanes_.emplace(problem, untangling, nullptr);
      return;
    }
    const FourStep<T>* four_step = by_lines_.emplace(problem, untangling).four_step();
    if (points_ > kMostInLanes || four_step == nullptr) return;
    static_assert(kMostInLanes <= FourStep<T>::kMostWholeTwiddles);
    by_lanes_.emplace(problem, untangling, four_step);
    // Panels cost more once they leave L1, and a line of odd reals has first to be widened.
    const double cost_in_lanes = (points_ <= 512 ? 1.2 : 1.5) / (problem.is_odd_real() ? 1.15 : 1);
    dense_lines_prefer_lanes_ = four_step->waste() > cost_in_lanes;
  }

  int64_t bytes() const {
    return bytes_of(twiddles_) + (by_lanes_ ? by_lanes_->bytes() : 0) +
           (by_lines_ ? by_lines_->bytes() : 0);
  }

  bool can_use_lanes() const { return by_lanes_.has_value(); }
  // For so many neighbouring lines. It is null where `by_lines` is faster.
  const LaneTransform<T>* by_lanes(int64_t lines, bool are_dense) const {
    const bool pays =
        2 * lines > kernels_of<T>().lanes && (!are_dense || dense_lines_prefer_lanes_);
    return by_lanes_ && (pays || !by_lines_) ? &*by_lanes_ : nullptr;
  }
  const LineTransform<T>& by_lines() const { return *by_lines_; }

 private:
  // Higher leaves a lone line slow, and lower adds a pass to batches. It decides bits.
  static constexpr int64_t kMostUnsplit = 256;

  int64_t points_;
  bool dense_lines_prefer_lanes_ = false;
  std::vector<Complex<T>> twiddles_;
  std::optional<LineTransform<T>> by_lines_;
  std::optional<LaneTransform<T>> by_lanes_;
};

}  // namespace ndb::cpu::fourier
