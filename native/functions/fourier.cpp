// Fourier and cosine transforms, as NumPy and SciPy have them.
#include "functions/fourier.h"

#include <numbers>

#include "functions/table.h"

namespace ndb::functions {
namespace {

using Length = std::optional<int64_t>;
using Lengths = std::optional<Dims>;
using Norm = std::optional<std::string_view>;

// ---- Along one axis ----

// `norm` names the direction that is divided by the length.
Scaling scaling_for(Norm norm, bool inverse) {
  const int chosen = choice("norm", norm.value_or("backward"), {"backward", "ortho", "forward"});
  return static_cast<Scaling>(inverse ? 2 - chosen : chosen);
}

int64_t checked_length(int64_t length) {
  require(length > 0, "a transform needs at least one point, got ", length);
  return length;
}

// Cropped, or padded with zeros.
Value resized(const Value& x, int axis, Length length) {
  const int64_t extra = checked_length(length.value_or(x.shape[axis])) - x.shape[axis];
  if (extra == 0) return x;
  std::vector<Dims> widths(axis + 1, Dims{0, 0});
  widths[axis][1] = extra;
  return bordered(x, widths, 0);
}

Value as_complex(const Value& x) { return build::as(x, complex_dtype(x.dtype)); }

template <bool kInverse>
Value fft(const Value& given, Length n, int64_t axis, Norm norm) {
  const int along = normalize_axis(axis, given.rank());
  const Value x = resized(as_inexact(given), along, n);
  return fft_along(kInverse ? as_complex(x) : x, along, scaling_for(norm, kInverse), kInverse);
}

Value from_reals(const Value& x, Length n, int64_t axis, Scaling scaling) {
  const int along = normalize_axis(axis, x.rank());
  return rfft_along(resized(as_inexact(x), along, n), along, scaling);
}

Value to_reals(const Value& x, Length n, int64_t axis, Scaling scaling) {
  const int along = normalize_axis(axis, x.rank());
  const int64_t length = checked_length(n.value_or(2 * (x.shape[along] - 1)));
  return irfft_along(as_complex(resized(as_inexact(x), along, length / 2 + 1)), along, scaling,
                     length);
}

Value rfft(const Value& x, Length n, int64_t axis, Norm norm) {
  return from_reals(x, n, axis, scaling_for(norm, false));
}

Value irfft(const Value& x, Length n, int64_t axis, Norm norm) {
  return to_reals(x, n, axis, scaling_for(norm, true));
}

Value hfft(const Value& x, Length n, int64_t axis, Norm norm) {
  return to_reals(conjugated(x), n, axis, scaling_for(norm, false));
}

Value ihfft(const Value& x, Length n, int64_t axis, Norm norm) {
  return conjugated(from_reals(x, n, axis, scaling_for(norm, true)));
}

// ---- Along several ----

// An axis may come more than once.
struct Extent {
  // `usual` is the number of last axes that are taken by default, or else all are.
  Extent(const Value& x, const Lengths& s, const Axes& given, std::optional<int> usual) {
    const int count = usual.value_or(s ? s->size() : x.rank());
    axes = given.value_or(axis_range(-count, count));
    require(!s || s->size() == axes.size(), "needs a length for each of the axes ", axes, ", got ",
            s.value_or(Dims{}));
    for (int at = 0; at < axes.size(); ++at) {
      const int64_t own = x.shape[normalize_axis(axes[at], x.rank())];
      lengths.push_back(s && (*s)[at] != -1 ? (*s)[at] : own);
    }
  }

  // That of the real transform, which leaves the others.
  std::pair<int64_t, int64_t> take_last() {
    require(!axes.empty(), "needs at least one axis");
    const std::pair last{axes.back(), lengths.back()};
    axes.pop_back();
    lengths.pop_back();
    return last;
  }

  template <bool kInverse>
  Value transformed(Value x, Norm norm, bool last_first = true) const {
    for (int step = 0; step < axes.size(); ++step) {
      const int at = last_first ? axes.size() - 1 - step : step;
      x = fft<kInverse>(x, lengths[at], axes[at], norm);
    }
    return x;
  }

  Dims axes, lengths;
};

constexpr std::optional<int> usual_axes(bool planar) {
  return planar ? std::optional(2) : std::nullopt;
}

template <bool kInverse, bool kPlanar>
Value fftn(const Value& x, const Lengths& s, const Axes& axes, Norm norm) {
  const Extent extent(x, s, axes, usual_axes(kPlanar));
  if (!extent.axes.empty()) return extent.transformed<kInverse>(x, norm);
  scaling_for(norm, kInverse);
  return copy(as_complex(as_inexact(x)));
}

template <bool kPlanar>
Value rfftn(const Value& x, const Lengths& s, const Axes& axes, Norm norm) {
  Extent extent(x, s, axes, usual_axes(kPlanar));
  const auto [axis, length] = extent.take_last();
  return extent.transformed<false>(rfft(x, length, axis, norm), norm);
}

template <bool kPlanar>
Value irfftn(const Value& x, const Lengths& s, const Axes& axes, Norm norm) {
  Extent extent(x, s, axes, usual_axes(kPlanar));
  const auto [axis, length] = extent.take_last();
  return irfft(extent.transformed<true>(x, norm, /*last_first=*/false),
               s ? length : 2 * (length - 1), axis, norm);
}

// ---- Frequencies ----

template <bool kReal>
Value frequencies(int64_t n, const Number& d, MaybeDType dtype, MaybeDevice device) {
  if (dtype && !is_float(*dtype)) fail(NDB_INVALID_TYPE, "needs a float dtype, got ", *dtype);
  checked_length(n);
  Value cycles = iota(kReal ? n / 2 + 1 : n, device.value_or(Device::cpu));
  if (!kReal) cycles = where(cycles < (n + 1) / 2, cycles, cycles - n);
  return as(cycles * (1.0 / (cast(d, DType::float64) * n)), dtype);
}

template <bool kInverse>
Value shift(const Value& x, const Axes& given) {
  const Dims axes = given.value_or(axes_in_order(x.rank()));
  Value shifted = axes.empty() ? copy(x) : x;
  for (const int64_t axis : axes) {
    const int64_t cut = (x.shape[normalize_axis(axis, x.rank())] + (kInverse ? 0 : 1)) / 2;
    shifted = concat({along(shifted, axis, cut), along(shifted, axis, 0, cut)}, axis);
  }
  return shifted;
}

// ---- Cosine transforms, by Makhoul's real transform of the same length ----

// factor * exp(iπk / 2n) for each frequency k, to broadcast along an axis of x.
struct QuarterWave {
  QuarterWave(const Value& x, int axis, double factor, double first_factor) {
    const int64_t n = x.shape[axis];
    const Value k = with_trailing_axes(iota(n / 2 + 1, x.device), x.rank() - 1 - axis);
    const Value angles = k * (std::numbers::pi / 2 / static_cast<double>(n));
    cos = build::as(where(equal(k, 0), first_factor, op<"cos">({angles}) * factor), x.dtype);
    sin = build::as(op<"sin">({angles}) * factor, x.dtype);
  }

  Value cos, sin;
};

Value dct_of_type_2(const Value& x, int axis, double factor, bool orthogonal) {
  const int64_t n = x.shape[axis];
  const Value odd = flip(along(x, axis, 1, n, 2), Dims{axis});
  const Value spectrum =
      rfft_along(concat({along(x, axis, 0, n, 2), odd}, axis), axis, Scaling::none);
  const QuarterWave wave(x, axis, 2 * factor, (orthogonal ? std::numbers::sqrt2 : 2) * factor);
  const Value turned = spectrum * from_parts(wave.sin, wave.cos);
  const Value high = along(real_part(turned), axis, 1, (n + 1) / 2);
  return concat({imaginary_part(turned), flip(high, Dims{axis})}, axis);
}

Value dct_of_type_3(const Value& x, int axis, double factor, bool orthogonal) {
  const int64_t n = x.shape[axis];
  const Value low = along(x, axis, 0, n / 2 + 1);
  const Value high = flip(resized(along(x, axis, (n + 1) / 2), axis, n / 2 + 1), Dims{axis});
  const QuarterWave wave(x, axis, factor, (orthogonal ? std::numbers::sqrt2 : 1) * factor);
  const Value turn = from_parts(wave.sin, op<"negative">({wave.cos}));
  const Value mixed = irfft_along(from_parts(high, low) * turn, axis, Scaling::none, n);
  const Value positions = iota(n, x.device), halves = op<"floor_divide">({positions, 2});
  return take(mixed, where(equal(positions % 2, 0), halves, n - 1 - halves), axis);
}

template <bool kInverse>
Value dct(const Value& given, int64_t type, Length n, int64_t axis, Norm norm) {
  require(type == 2 || type == 3, "type must be 2 or 3, got ", type);
  if (is_complex(given.dtype)) {
    const Value re = dct<kInverse>(real_part(given), type, n, axis, norm);
    return from_parts(re, dct<kInverse>(imaginary_part(given), type, n, axis, norm));
  }
  const int along = normalize_axis(axis, given.rank());
  const Value x = resized(as_floats(given), along, n);
  const Scaling scaling = scaling_for(norm, kInverse);
  const auto own = (type == 2) != kInverse ? dct_of_type_2 : dct_of_type_3;
  return own(x, along, factor_of(scaling, 2 * x.shape[along]), scaling == Scaling::root);
}

}  // namespace

void add_fourier(Table& table) {
  const auto line = [](const char* name) {
    return join("fft.", name, "(x, /, n=None, axis=-1, norm='backward')");
  };
  const auto several = [](const char* name) {
    return join("fft.", name, "(x, /, s=None, axes=None, norm='backward')");
  };
  table.add<fft<false>>(line("fft"),
                        "The discrete Fourier transform along an axis, which is first cropped or "
                        "padded with zeros to `n` points. `norm` is 'backward', 'ortho' or "
                        "'forward'.");
  table.add<fft<true>>(line("ifft"), "The inverse of `fft`.");
  table.add<rfft>(line("rfft"), "`fft` of real numbers, for the frequencies from 0 to `n // 2`.");
  table.add<irfft>(line("irfft"),
                   "The inverse of `rfft`. It gives `n` real points, by default `2 * (m - 1)` from "
                   "m frequencies.");
  table.add<hfft>(
      line("hfft"),
      "The real `fft` of a Hermitian signal, from its first half. `n` is as in `irfft`.");
  table.add<ihfft>(line("ihfft"), "The inverse of `hfft`.");
  table.add<fftn<false, false>>(several("fftn"),
                                "`fft` along several axes, with the lengths `s`. By default those "
                                "are all axes, or as many of the last as `s` has lengths.");
  table.add<fftn<true, false>>(several("ifftn"), "The inverse of `fftn`.");
  table.add<rfftn<false>>(several("rfftn"),
                          "`rfft` along the last of the axes, and `fft` along the others.");
  table.add<irfftn<false>>(several("irfftn"), "The inverse of `rfftn`.");
  table.add<fftn<false, true>>(several("fft2"), "`fftn`, by default along the last two axes.");
  table.add<fftn<true, true>>(several("ifft2"), "The inverse of `fft2`.");
  table.add<rfftn<true>>(several("rfft2"), "`rfftn`, by default along the last two axes.");
  table.add<irfftn<true>>(several("irfft2"), "The inverse of `rfft2`.");
  table.add<frequencies<false>>(
      "fft.fftfreq(n, /, d=1.0, *, dtype=None, device=None)",
      "The frequencies that `fft` gives for `n` samples that lie `d` apart.");
  table.add<frequencies<true>>(
      "fft.rfftfreq(n, /, d=1.0, *, dtype=None, device=None)",
      "The frequencies that `rfft` gives for `n` samples that lie `d` apart.");
  table.add<shift<false>>("fft.fftshift(x, /, axes=None)",
                          "Rolls the frequency 0 to the middle of some axes, or of all.");
  table.add<shift<true>>("fft.ifftshift(x, /, axes=None)", "The inverse of `fftshift`.");
  table.add<dct<false>>("fft.dct(x, /, type=2, n=None, axis=-1, norm='backward')",
                        "The discrete cosine transform of type 2 or 3, as SciPy defines it.");
  table.add<dct<true>>("fft.idct(x, /, type=2, n=None, axis=-1, norm='backward')",
                       "The inverse of `dct`.");
}

}  // namespace ndb::functions
