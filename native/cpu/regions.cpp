#include "cpu/regions.h"

#include <algorithm>
#include <utility>

#include "core/shape.h"

namespace ndb::cpu {
namespace {

// Each region reads the weights again, and copies its results.
constexpr double kMostWorkLeft = 0.8;
constexpr int64_t kFewestPixelsEach = 12;
constexpr int64_t kMostRegions = 128;

struct Run {
  int64_t first;
  int64_t count;
  int64_t first_tap;
  int64_t taps;
};

// The next run of windows along one axis. It ends where a tap enters the image or leaves it.
Run run_from(const Window& window, int axis, int64_t first) {
  const int64_t stride = window.stride[axis];
  const int64_t start = first * stride - window.before[axis];
  int64_t count = window.output[axis] - first;
  const auto taps_before = [&](int64_t limit) {
    const int64_t room = std::max<int64_t>(limit - start, 0);
    const int64_t taps = std::min(divide_up(room, window.dilation[axis]), window.size[axis]);
    if (taps > 0)
      count = std::min(count, divide_up(room - (taps - 1) * window.dilation[axis], stride));
    return taps;
  };
  const int64_t first_tap = taps_before(0);
  const int64_t taps = taps_before(window.input[axis]) - first_tap;
  return {first, count, first_tap, taps};
}

}  // namespace

std::vector<Region> regions_of(const Window& window) {
  double work_left = 1;
  int64_t total = 1;
  for (int axis = 0; axis < window.rank(); ++axis) {
    double taps = 0;
    int64_t runs = 0;
    for (int64_t first = 0; first < window.output[axis]; ++runs) {
      const Run run = run_from(window, axis, first);
      if (run.taps == 0 || total * (runs + 1) > kMostRegions) return {};
      taps += static_cast<double>(run.taps) * static_cast<double>(run.count);
      first += run.count;
    }
    total *= runs;
    work_left *=
        taps / static_cast<double>(window.output[axis]) / static_cast<double>(window.size[axis]);
  }
  if (work_left > kMostWorkLeft ||
      (total > 1 && window.output.product() < total * kFewestPixelsEach))
    return {};

  std::vector<Region> regions(1);
  for (int axis = 0; axis < window.rank(); ++axis) {
    for (const Region& outer : std::exchange(regions, {})) {
      for (int64_t first = 0; first < window.output[axis]; first += regions.back().count.back()) {
        const Run run = run_from(window, axis, first);
        regions.push_back({outer.first + Dims{first}, outer.count + Dims{run.count},
                           outer.first_tap + Dims{run.first_tap}, outer.taps + Dims{run.taps}});
      }
    }
  }
  return regions;
}

}  // namespace ndb::cpu
