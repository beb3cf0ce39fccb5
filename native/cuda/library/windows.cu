// Kernels over sliding windows. Neighbouring threads take neighbouring channels.
#include "cuda/library/elements.h"

namespace ndb::cuda {
namespace {

constexpr int kAxes = Windows::kAxes;

// One window: its sample, and where it starts along each axis, which may be in the padding.
struct Place {
  int64_t sample_offset;
  int64_t starts[kAxes];

  __device__ Place(const Windows& windows, int64_t number) {
    NDB_UNROLL
    for (int axis = kAxes - 1; axis >= 0; --axis) {
      const Windows::Axis& along = windows.axes[axis];
      starts[axis] = along.output.split(number) * along.stride - along.before;
    }
    sample_offset = number * windows.sample_stride;
  }
};

// A position in a window, built up an axis at a time.
struct Tap {
  int64_t offset;
  bool inside = true;

  __device__ Tap moved(const Windows::Axis& axis, int64_t start, int64_t tap) const {
    const int64_t at = start + tap * axis.dilation;
    const bool within = at >= 0 && at < axis.input;
    return {within ? offset + at * axis.image_stride : offset, inside && within};
  }
};

template <class Visit>
__device__ __forceinline__ void for_each_tap(const Windows& windows, const Place& place,
                                             const Visit& visit) {
  const Windows::Axis* axes = windows.axes;
  for (int64_t z = 0; z < axes[0].size.value(); ++z) {
    const Tap plane = Tap{place.sample_offset}.moved(axes[0], place.starts[0], z);
    for (int64_t y = 0; y < axes[1].size.value(); ++y) {
      const Tap row = plane.moved(axes[1], place.starts[1], y);
      for (int64_t x = 0; x < axes[2].size.value(); ++x)
        visit(row.moved(axes[2], place.starts[2], x));
    }
  }
}

template <class Word>
struct Unfold {
  __device__ static void run(const UnfoldJob& job, int64_t at) {
    const Windows& windows = job.windows;
    int64_t rest = at;
    const int64_t word = job.words.split(rest);
    int64_t taps[kAxes];
    NDB_UNROLL
    for (int axis = kAxes - 1; axis >= 0; --axis) taps[axis] = windows.axes[axis].size.split(rest);
    const int64_t group = job.groups.split(rest);
    const Place place(windows, job.first + rest);
    Tap tap{place.sample_offset};
    NDB_UNROLL
    for (int axis = 0; axis < kAxes; ++axis)
      tap = tap.moved(windows.axes[axis], place.starts[axis], taps[axis]);

    const std::byte* pixel = windows.image + tap.offset * (windows.dtype == DType::float32 ? 4 : 8);
    Word value{};
    if (tap.inside) value = as<Word>(pixel)[group * job.words.value() + word];
    as<Word>(job.out)[at] = value;
  }
};

template <class T>
struct Convolve {
  __device__ static void run(const ConvolveJob& job, int64_t at) {
    int64_t window = at;
    const int64_t filter = job.filters.split(window);
    int64_t group = filter;
    job.group_filters.split(group);
    const T* image = as<T>(job.windows.image) + group * job.group_channels;
    const T* weight = as<T>(job.weights) + filter;
    T sum = 0;
    for_each_tap(job.windows, Place(job.windows, window), [&](const Tap& tap) {
      for (int64_t channel = 0; channel < job.group_channels; ++channel) {
        sum = lanes::fma(tap.inside ? image[tap.offset + channel] : T{0}, *weight, sum);
        weight += job.filters.value();
      }
    });
    as<T>(job.out)[at] = sum;
  }
};

// One channel of one window, clipped to the image, so no time goes on padding however wide it is.
template <class T>
struct Clipped {
  int64_t corner;
  int64_t taps[kAxes];
  int64_t steps[kAxes];
  T counted = 1;

  // How many of a window's taps along one axis lie before `limit`.
  __device__ static int64_t taps_before(const Windows::Axis& axis, int64_t start, int64_t limit) {
    int64_t taps = limit > start ? limit - start : 0;
    if (axis.dilation > 1) taps = (taps + axis.dilation - 1) / axis.dilation;
    return taps < axis.size.value() ? taps : axis.size.value();
  }

  __device__ Clipped(const PoolJob& job, int64_t window, int64_t channel) {
    const Place place(job.windows, window);
    corner = place.sample_offset + channel;
    NDB_UNROLL
    for (int number = 0; number < kAxes; ++number) {
      const Windows::Axis& axis = job.windows.axes[number];
      const int64_t start = place.starts[number];
      const int64_t skipped = taps_before(axis, start, 0);
      taps[number] = taps_before(axis, start, axis.input) - skipped;
      steps[number] = axis.dilation * axis.image_stride;
      if (taps[number] > 0) corner += (start + skipped * axis.dilation) * axis.image_stride;
      counted *= static_cast<T>(
          job.count_padding ? taps_before(axis, start, axis.input + axis.after) : taps[number]);
    }
  }

  // The offset of the first tap that passes the test, or -1.
  template <class Test>
  __device__ int64_t find(const Test& test) const {
    for (int64_t z = 0; z < taps[0]; ++z) {
      for (int64_t y = 0; y < taps[1]; ++y) {
        for (int64_t x = 0; x < taps[2]; ++x) {
          const int64_t offset = corner + z * steps[0] + y * steps[1] + x * steps[2];
          if (test(offset)) return offset;
        }
      }
    }
    return -1;
  }
};

template <class T>
struct Pool {
  __device__ static void run(const PoolJob& job, int64_t at) {
    int64_t window = at;
    const int64_t channel = job.channels.split(window);
    const Clipped<T> clipped(job, window, channel);
    Sum<T> sum;
    T largest = neutral<lanes::Maximum, T>();
    clipped.find([&](int64_t offset) {
      const T value = as<T>(job.windows.image)[offset];
      sum.add(value);
      largest = lanes::Maximum::apply(value, largest);
      return false;
    });
    as<T>(job.out)[at] = job.average ? sum.total() / clipped.counted : largest;
  }
};

template <class T>
struct PoolGradient {
  // Visits each window that has a tap at this position of an axis, last to first. `outer` numbers
  // the windows along the axes before it.
  template <class Visit>
  __device__ static void for_each_window(const Windows::Axis& axis, int64_t position, int64_t outer,
                                         const Visit& visit) {
    const int64_t count = axis.output.value();
    const int64_t last = (position + axis.before) / axis.stride;
    for (int64_t window = last < count ? last : count - 1; window >= 0; --window) {
      const int64_t distance = position + axis.before - window * axis.stride;
      if (distance > (axis.size.value() - 1) * axis.dilation) return;
      if (axis.dilation == 1 || distance % axis.dilation == 0) visit(outer * count + window);
    }
  }

  __device__ static T share(const PoolGradientJob& job, int64_t at, int64_t window,
                            int64_t channel) {
    const PoolJob& pooling = job.pooling;
    const int64_t own = window * pooling.channels.value() + channel;
    const T gradient = as<T>(job.gradient)[own];
    if (pooling.average) return gradient / Clipped<T>(pooling, window, channel).counted;
    const auto is_chosen = [&](int64_t offset) {
      const T value = as<T>(pooling.windows.image)[offset];
      return value == as<T>(pooling.out)[own] || lanes::is_nan(value);
    };
    return is_chosen(at) && Clipped<T>(pooling, window, channel).find(is_chosen) == at ? gradient
                                                                                       : T{0};
  }

  __device__ static void run(const PoolGradientJob& job, int64_t at) {
    const Windows::Axis* axes = job.pooling.windows.axes;
    int64_t rest = at;
    const int64_t channel = job.pooling.channels.split(rest);
    int64_t position[kAxes];
    NDB_UNROLL
    for (int axis = kAxes - 1; axis >= 0; --axis) {
      position[axis] = rest % axes[axis].input;
      rest /= axes[axis].input;
    }
    T total = 0;
    for_each_window(axes[0], position[0], rest, [&](int64_t plane) {
      for_each_window(axes[1], position[1], plane, [&](int64_t line) {
        for_each_window(axes[2], position[2], line,
                        [&](int64_t window) { total += share(job, at, window, channel); });
      });
    });
    as<T>(job.out)[at] = total;
  }
};

}  // namespace

void perform(Context& context, const UnfoldJob& job) {
  if (job.word_bytes == 16) return for_each<Unfold<uint4>>(context, job, job.count);
  if (job.word_bytes == 8) return for_each<Unfold<uint64_t>>(context, job, job.count);
  for_each<Unfold<uint32_t>>(context, job, job.count);
}

void perform(Context& context, const ConvolveJob& job) {
  with_float_type(job.windows.dtype,
                  [&](auto zero) { for_each<Convolve<decltype(zero)>>(context, job, job.count); });
}

void perform(Context& context, const PoolJob& job) {
  with_float_type(job.windows.dtype,
                  [&](auto zero) { for_each<Pool<decltype(zero)>>(context, job, job.count); });
}

void perform(Context& context, const PoolGradientJob& job) {
  with_float_type(job.pooling.windows.dtype, [&](auto zero) {
    for_each<PoolGradient<decltype(zero)>>(context, job, job.count);
  });
}

}  // namespace ndb::cuda
