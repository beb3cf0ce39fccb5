// The transpose of a convolution: an operator of model formats, and the gradient of `conv`.
//
// Each offset within a stride of the result is a plain convolution with the taps that land on it.
// Spreading the input or the filter out with zeros would cost more, and turn an infinity into NaN.
#include <cmath>
#include <numeric>

#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// Keeps products of two settings far from overflow.
constexpr int64_t kLargestSetting = int64_t{1} << 24;

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

// Neighbouring offsets whose taps read the same inputs, and so share one convolution.
struct Phase {
  int64_t offsets;
  int64_t taps = 0;  // for each offset
  int64_t first_tap = 0;
  int64_t lag = 0;  // in strides, between an input and where its first tap lands
};

struct Axis {
  Axis(int64_t length, int64_t size, int64_t step, int64_t gap, int64_t before, int64_t after)
      : length(length),
        step(step),
        period(std::min(step / std::gcd(step, gap), size)),
        spacing(gap / std::gcd(step, gap)),
        shift(-before - floor_divide(-before, step) * step) {
    find_phases(size, gap);
    // Whole strides that would be cropped are not computed.
    const int64_t reach = place_of(size - 1, gap) / step;
    const int64_t whole = (length - 1) * step + place_of(size - 1, gap) + 1;
    before += shift;
    first = std::clamp<int64_t>(floor_divide(before, step), 0, reach);
    end =
        std::min(std::max({-floor_divide(after - whole, step), length, first + 1}), length + reach);
    border = {first * step - before, whole - after - end * step};
  }

  int64_t place_of(int64_t tap, int64_t gap) const { return shift + tap * gap; }

  void find_phases(int64_t size, int64_t gap) {
    std::vector<int64_t> order(period);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t tap) { return place_of(tap, gap) % step; });
    int64_t covered = 0;
    phases.push_back({0});
    for (const int64_t tap : order) {
      const int64_t offset = place_of(tap, gap) % step;
      const Phase own{1, divide_up(size - tap, period), tap, place_of(tap, gap) / step};
      if (offset > covered) phases.push_back({offset - covered});
      Phase& last = phases.back();
      if (last.taps == own.taps && last.first_tap + last.offsets == tap && last.lag == own.lag) {
        ++last.offsets;
      } else {
        phases.push_back(own);
      }
      covered = offset + 1;
    }
    phases.push_back({step - covered});
    std::erase_if(phases, [](const Phase& phase) { return phase.offsets == 0; });
  }

  // It is negative where the phase's convolution gives more than is wanted.
  Dims padding(const Phase& phase) const {
    return {phase.lag + (phase.taps - 1) * spacing - first, end - phase.lag - length};
  }

  int64_t length;
  int64_t step;
  int64_t period;   // taps this far apart land on the same offset,
  int64_t spacing;  // so many strides apart
  int64_t shift;    // so that the result starts on a whole stride
  int64_t first = 0;
  int64_t end = 0;
  Dims border;
  std::vector<Phase> phases;
};

// Of shape (periods..., inputs of a group, groups, taps in a period..., outputs of a group).
Value by_period(const Value& weight, std::span<const Axis> axes, int64_t groups) {
  Dims shape{groups, weight.shape[0] / groups, weight.shape[1]};
  std::vector<Dims> spare(2, {0, 0});
  Dims periods;
  Dims taps;
  for (const Axis& axis : axes) {
    const int64_t size = weight.shape[std::ssize(spare)];
    periods.push_back(shape.size());
    taps.push_back(shape.size() + 1);
    shape = shape + Dims{divide_up(size, axis.period), axis.period};
    spare.push_back({0, round_up(size, axis.period) - size});
  }
  return permute_dims(reshape(bordered(weight, spare, 0), shape),
                      periods + Dims{1, 0} + taps + Dims{2});
}

// Of shape (samples, strides..., groups, offsets..., outputs of a group).
Value convolved(const Value& x, const Value& weight, std::span<const Axis> axes,
                std::span<const Phase> phases) {
  const int rank = static_cast<int>(axes.size());
  const int64_t groups = weight.shape[rank + 1];
  Dims shape{x.shape[0]};
  Dims channels{groups};
  for (int at = 0; at < rank; ++at) {
    shape.push_back(axes[at].end - axes[at].first);
    channels.push_back(phases[at].offsets);
  }
  channels.push_back(weight.shape.back());
  shape = shape + channels;
  if (std::ranges::count(phases, 0, &Phase::taps) > 0)
    return broadcast_to(filled({}, 0, x.dtype, x.device), shape);

  Slices own(weight.shape);
  Lists padding{{}, 2};
  std::vector<Dims> excess{{0, 0}};
  Dims dilation;
  for (int at = 0; at < rank; ++at) {
    const Phase& phase = phases[at];
    own.take(at, phase.taps - 1, INT64_MIN, -1);
    own.take(rank + 2 + at, phase.first_tap, phase.first_tap + phase.offsets);
    const Dims sides = axes[at].padding(phase);
    padding.lists.push_back({std::max<int64_t>(sides[0], 0), std::max<int64_t>(sides[1], 0)});
    excess.push_back({std::min<int64_t>(sides[0], 0), std::min<int64_t>(sides[1], 0)});
    dilation.push_back(axes[at].spacing);
  }
  // The reshape may copy, which is fastest with channels innermost.
  const Value filters =
      reshape(slice(weight, own), own.count.first(rank + 1) + Dims{channels.product()});
  const Value y = convolve(x, moveaxis(filters, {-1, -2}, {0, 1}), nullptr,
                           {x, {1}, padding, dilation}, groups);
  return reshape(bordered(moveaxis(y, {1}, {-1}), excess, 0), shape);
}

// `convolved` for every phase of the axes that have none chosen. Each axis of offsets goes beside
// its strides, so that joining them leaves the pixels in order, with channels innermost.
Value joined(const Value& x, const Value& weight, std::span<const Axis> axes,
             std::vector<Phase>& chosen) {
  if (chosen.size() == axes.size()) {
    const int rank = static_cast<int>(axes.size());
    Dims beside_strides;
    for (int at = 0; at < rank; ++at) beside_strides.push_back(2 * at + 2);
    return moveaxis(convolved(x, weight, axes, chosen), axis_range(rank + 2, rank), beside_strides);
  }
  Values parts;
  for (const Phase& phase : axes[chosen.size()].phases) {
    chosen.push_back(phase);
    parts.push_back(joined(x, weight, axes, chosen));
    chosen.pop_back();
  }
  return parts.size() == 1 ? parts[0] : concat(parts, 2 * std::ssize(chosen) + 2);
}

}  // namespace

Dims full_lengths(const Value& x, const Value& weight, const Dims& strides, const Dims& dilations) {
  const int rank = strides.size();
  require(x.rank() == rank + 2 && weight.rank() == rank + 2 && dilations.size() == rank,
          "a weight of shape ", weight.shape, " with strides ", strides, " and dilations ",
          dilations, " does not suit an input of ", x.shape);
  Dims lengths;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = weight.shape[axis + 2];
    const auto [least, most] = std::minmax({size, strides[axis], dilations[axis]});
    require(least >= 1 && most <= kLargestSetting, "a window's shape ", weight.shape.from(2),
            ", strides ", strides, " and dilations ", dilations, " must be positive, and at most ",
            kLargestSetting);
    check_shape({x.shape[axis + 2], strides[axis]});
    lengths.push_back((x.shape[axis + 2] - 1) * strides[axis] + (size - 1) * dilations[axis] + 1);
  }
  return lengths;
}

Value conv_transpose(const Value& x, const Value& weight, const Value* bias, const Dims& stride,
                     const Lists& padding, const Dims& dilation, int64_t groups) {
  const WindowSettings window(x, stride, padding, dilation);
  const int rank = full_lengths(x, weight, window.stride, window.dilation).size();
  require(groups >= 1 && weight.shape[0] == x.shape[1] && weight.shape[0] % groups == 0,
          "a weight of shape ", weight.shape, " in ", groups, " groups does not suit an input of ",
          x.shape);
  std::vector<Axis> axes;
  std::vector<Dims> borders(2, {0, 0});
  Dims shape{x.shape[0]};
  for (int at = 0; at < rank; ++at) {
    require(std::abs(static_cast<double>(window.before[at])) < 0x1p56 &&
                std::abs(static_cast<double>(window.after[at])) < 0x1p56,
            "the padding is too large");
    const Axis& axis = axes.emplace_back(x.shape[at + 2], weight.shape[at + 2], window.stride[at],
                                         window.dilation[at], window.before[at], window.after[at]);
    shape.push_back((axis.end - axis.first) * axis.step);
    borders.push_back(axis.border);
  }
  std::vector<Phase> chosen;
  const Value phases = joined(x, by_period(weight, axes, groups), axes, chosen);
  const Value pixels = reshape(phases, shape + Dims{groups * weight.shape[1]});
  const Value y = bordered(moveaxis(pixels, {-1}, {1}), borders, 0);
  return bias == nullptr ? y : y + with_trailing_axes(ravel(*bias), rank);
}

void add_transposed_conv(Table& table) {
  table.add<conv_transpose>(
      "conv_transpose(x, weight, bias=None, *, stride=1, padding=0, dilation=1, groups=1)",
      "The transpose of `conv` with these settings, which is its gradient for the image.\n\n"
      "`weight` has shape (input channels, output channels / groups, window...). `padding` is "
      "cropped from the result. A negative one adds zeros, as PyTorch's `output_padding` does.");
  table.add<full_lengths>("internal.full_lengths(x, weight, strides, dilations)",
                          "The spatial lengths of a transposed convolution before cropping.");
}

}  // namespace ndb::functions
