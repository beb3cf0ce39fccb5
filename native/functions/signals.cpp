// Signals: convolution, frames, tapers and phases.
#include <numbers>

#include "functions/complex.h"
#include "functions/table.h"
#include "functions/tensor_products.h"

namespace ndb::functions {

namespace {

enum class Mode : uint8_t { full, same, valid };

// The sums of x[start + i + j] * taps[j].
Value sliding_sums(const Value& x, const Value& taps, int64_t start, int64_t count) {
  const auto sums = [&](const Value& a, const Value& b) {
    return op<"correlate">({a, b}, {{"start", start}, {"count", count}});
  };
  if (!is_complex(x.dtype) && !is_complex(taps.dtype))
    return as(sums(x, taps), promote(x.dtype, taps.dtype));
  const auto by_real = [&](const Value& part) {
    if (!is_complex(x.dtype)) return sums(x, part);
    const Value real = sums(real_part(x), part);
    return from_parts(real, sums(imaginary_part(x), part));
  };
  Value first = by_real(real_part(taps));
  if (!is_complex(taps.dtype)) return first;
  const Value second = by_real(imaginary_part(taps));
  if (!is_complex(x.dtype)) return from_parts(first, second);
  const Value real = real_part(first) - imaginary_part(second);
  return from_parts(real, imaginary_part(first) + real_part(second));
}

// The shorter of the two slides along the other.
template <bool kConvolves>
Value slide(const Value& a, const Value& v, std::string_view mode_name) {
  const auto mode = static_cast<Mode>(choice("mode", mode_name, {"full", "same", "valid"}));
  require(a.rank() <= 1 && v.rank() <= 1 && a.count() > 0 && v.count() > 0,
          "needs two vectors that are not empty, got shapes ", a.shape, " and ", v.shape);
  if (!kConvolves && mode == Mode::valid && a.count() == v.count()) return with_rank(vdot(v, a), 1);
  const bool swaps = a.count() < v.count();
  const Value first = with_rank(a, 1);
  const Value second = with_rank(kConvolves ? v : conjugated(v), 1);
  const Value& x = swaps ? second : first;
  const Value& taps = swaps ? first : second;
  const int64_t overhang = taps.count() - 1;
  const int64_t before = mode == Mode::full ? overhang : mode == Mode::same ? taps.count() / 2 : 0;
  const int64_t count = x.count() + (mode == Mode::full   ? overhang
                                     : mode == Mode::same ? 0
                                                          : -overhang);
  if (kConvolves) return sliding_sums(x, flip(taps, {}), -before, count);
  const Value sums = sliding_sums(x, taps, -before, count);
  return swaps ? copy(flip(sums, {})) : sums;
}

Value sliding_window_view(const Value& x, const Dims& window_shape, const Axes& axis) {
  const Dims axes = axis.value_or(axes_in_order(x.rank()));
  require(axes.size() == window_shape.size(), "needs a window length for each of the axes ", axes,
          ", got ", window_shape);
  Value windows = x;
  for (int at = 0; at < axes.size(); ++at) {
    windows = op<"sliding_windows">(
        {windows}, {{"axis", normalize_axis(axes[at], x.rank())}, {"size", window_shape[at]}});
  }
  return windows;
}

// `formula` of evenly spaced places from -1 to 1, which are exactly symmetric.
template <class Formula>
Value taper(int64_t length, const Formula& formula) {
  if (length <= 1) return filled({std::max<int64_t>(length, 0)}, 1, DType::float64, Device::cpu);
  return fused(iota(length, Device::cpu), {}, [&](const Value& each) {
    return formula((each * 2 - (length - 1)) / (length - 1));
  });
}

Value wave(const Value& places, int half_turns) {
  return op<"cos">({places * (half_turns * std::numbers::pi)});
}

Value hanning(int64_t length) {
  return taper(length, [](const Value& places) { return 0.5 + 0.5 * wave(places, 1); });
}

Value hamming(int64_t length) {
  return taper(length, [](const Value& places) { return 0.54 + 0.46 * wave(places, 1); });
}

Value blackman(int64_t length) {
  return taper(length, [](const Value& places) {
    const Value first = 0.42 + 0.5 * wave(places, 1);
    return first + 0.08 * wave(places, 2);
  });
}

Value bartlett(int64_t length) {
  return taper(length, [](const Value& places) { return 1 - abs(places); });
}

Value sinc(const Value& x) {
  return fused(as_inexact(x), {}, [](const Value& each) {
    const Value angle = each * std::numbers::pi;
    const Value is_zero = equal(angle, 0);
    // The start of the series gives the derivatives at 0.
    const Value series = 1 - angle * angle * (1.0 / 6);
    return where(is_zero, series, op<"sin">({angle}) / angle);
  });
}

Value unwrap(const Value& p, std::optional<double> discont, int64_t given_axis,
             const Number& period) {
  if (is_complex(p.dtype)) refuse_complex(p.dtype);
  const int axis = normalize_axis(given_axis, p.rank());
  const Scalar turn = read(period, "the period of `unwrap`");
  const double half = turn.as<double>() / 2;
  const bool is_whole = is_integer(p.dtype) && turn.is_integer();
  const Argument high = is_whole ? Argument(turn.as<int64_t>() / 2) : half;
  // A step of half a period keeps its sign.
  const bool has_ties = !is_whole || turn.as<int64_t>() % 2 == 0;
  const Value shifts = fused(differences(stopped(p), axis), {}, [&](const Value& step) {
    const Value wrapped = (step + high) % turn;
    const Value shortest =
        has_ties ? where(equal(wrapped, 0) & (step > 0), high, wrapped - high) : wrapped - high;
    const Value shift = shortest - step;
    return where(abs(step) < discont.value_or(half), 0, shift);
  });
  const Value rest = along(p, axis, 1) + op<"cumulative_sum">({shifts}, {{"axis", axis}});
  return as(concat({along(p, axis, 0, 1), rest}, axis), shifts.dtype);
}

}  // namespace

void add_signals(Table& table) {
  table.add<slide<true>>(
      "convolve(a, v, mode='full')",
      "The convolution of two vectors, summed directly.\n\n"
      "`mode` says which part: \"full\" has every overlap, \"same\" is as long as the longer "
      "vector, and \"valid\" has only the whole overlaps.");
  table.add<slide<false>>("correlate(a, v, mode='valid')",
                          "The sums of `a[n + k] * conj(v[n])` for each lag k. `mode` is as for "
                          "`convolve`.");
  table.add<sliding_window_view>(
      "sliding_window_view(x, /, window_shape, axis=None) -> view",
      "A read-only view of every window of this shape. The axes count the windows, and new last "
      "axes run through each.");
  table.add<hanning>("hanning(length, /)", "The Hann window, symmetric and in float64.");
  table.add<hamming>("hamming(length, /)", "The Hamming window, symmetric and in float64.");
  table.add<blackman>("blackman(length, /)", "The Blackman window, symmetric and in float64.");
  table.add<bartlett>("bartlett(length, /)", "The triangular window, symmetric and in float64.");
  table.add<sinc>("sinc(x, /)", "`sin(pi * x) / (pi * x)`, which is 1 at 0.");
  table.add<unwrap>("unwrap(p, /, discont=None, axis=-1, *, period=6.283185307179586)",
                    "Phases, moved by whole periods so that no step is over half a period. A step "
                    "below `discont` is left alone.");
}

}  // namespace ndb::functions
