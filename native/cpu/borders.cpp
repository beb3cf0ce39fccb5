#include "cpu/borders.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"

namespace ndb::cpu {
namespace {

// Beyond this share of the image, many short copies take longer than a few long ones.
constexpr double kMostCopied = 0.6;
constexpr int64_t kFewestPixelBytes = 32;

// The windows along one axis. Those from `first` up to `end` lie inside the image.
struct Axis {
  Axis(const Window& window, int axis)
      : stride(window.stride[axis]),
        before(window.before[axis]),
        span((window.size[axis] - 1) * window.dilation[axis] + 1),
        count(window.output[axis]),
        first(divide_up(before, stride)),
        end(std::min(count, (window.input[axis] + before - span + stride) / stride)) {}

  int64_t start_of(int64_t window) const { return window * stride - before; }
  int64_t length_of(int64_t windows) const {
    return windows > 0 ? (windows - 1) * stride + span : 0;
  }
  int64_t head() const { return length_of(first); }
  int64_t tail() const { return length_of(count - end); }
  bool is_inside(int64_t window) const { return window >= first && window < end; }
  // Where one of the others starts, when the tail's copy follows the head's.
  int64_t place_of(int64_t window) const {
    return window < first ? window * stride : head() + (window - end) * stride;
  }

  int64_t stride;
  int64_t before;
  int64_t span;
  int64_t count;
  int64_t first;
  int64_t end;
};

// Copies `count` pixels of a line from `x` on, with zeros for those outside the image.
void copy_run(const View& image, int64_t sample, int64_t y, int64_t x, int64_t count,
              std::byte* to) {
  const int64_t pixel = image.shape[1] * size_of(image.dtype);
  const int64_t step = image.strides[3] * size_of(image.dtype);
  const int64_t width = y >= 0 && y < image.shape[2] ? image.shape[3] : 0;
  for (const int64_t end = x + count; x < end; x += count, to += count * step) {
    const bool inside = x >= 0 && x < width;
    count = step != pixel ? 1 : std::min(end, x < 0 ? 0 : inside ? width : end) - x;
    if (inside) {
      std::memcpy(to, image.at(sample * image.strides[0] + y * image.strides[2]) + x * step,
                  count * pixel);
    } else {
      std::memset(to, 0, count * pixel);
    }
  }
}

}  // namespace

// A sample has the two sides of every padded line, and then the whole of the first and last lines.
std::optional<Borders> Borders::of(const View& image, const Window& window) {
  const int64_t size = size_of(image.dtype);
  if (window.rank() != 2 || image.strides[1] != 1 || image.shape[1] * size < kFewestPixelBytes)
    return std::nullopt;
  const Axis down(window, 0);
  const Axis across(window, 1);
  const int64_t line = image.strides[2];
  const int64_t pixel = image.strides[3];
  const int64_t width = image.shape[3];
  const auto share = [](const Axis& axis, int64_t length) {
    return static_cast<double>(axis.head() + axis.tail()) / static_cast<double>(length);
  };
  if (down.first >= down.end || across.first >= across.end || pixel < image.shape[1] ||
      pixel > 8 * image.shape[1] || line != width * pixel ||
      share(down, image.shape[2]) + share(across, width) > kMostCopied)
    return std::nullopt;

  const int64_t side_lines = down.length_of(down.count);
  const int64_t each = (side_lines + down.head() + down.tail()) * line;
  const int64_t windows = down.count * across.count;
  const int64_t list_bytes = round_up(image.shape[0] * windows * 8, kAlignment);
  std::shared_ptr<Buffer> buffer = allocate_host(list_bytes + image.shape[0] * each * size);
  auto* offsets = reinterpret_cast<int64_t*>(buffer->data());
  const auto pad_sample = [&](int64_t sample) {
    std::byte* sides = buffer->data() + list_bytes + sample * each * size;
    for (int64_t at = 0; at < side_lines; ++at) {
      std::byte* to = sides + at * line * size;
      copy_run(image, sample, at - down.before, -across.before, across.head(), to);
      copy_run(image, sample, at - down.before, across.start_of(across.end), across.tail(),
               to + across.head() * pixel * size);
    }
    for (int64_t at = 0; at < down.head() + down.tail(); ++at) {
      const int64_t y =
          at < down.head() ? at - down.before : down.start_of(down.end) + at - down.head();
      copy_run(image, sample, y, 0, width, sides + (side_lines + at) * line * size);
    }
    const int64_t origin =
        (reinterpret_cast<intptr_t>(sides) - reinterpret_cast<intptr_t>(image.data)) / size;
    for (int64_t y = 0; y < down.count; ++y) {
      int64_t* listed = offsets + sample * windows + y * across.count;
      const int64_t side = origin + y * down.stride * line;
      int64_t middle = across.start_of(across.first) * pixel +
                       (down.is_inside(y) ? sample * image.strides[0] + down.start_of(y) * line
                                          : origin + (side_lines + down.place_of(y)) * line);
      for (int64_t x = 0; x < across.first; ++x) listed[x] = side + across.place_of(x) * pixel;
      for (int64_t x = across.first; x < across.end; ++x, middle += across.stride * pixel)
        listed[x] = middle;
      for (int64_t x = across.end; x < across.count; ++x)
        listed[x] = side + across.place_of(x) * pixel;
    }
  };
  parallel_ranges(image.shape[0], each / 4, [&](int64_t begin, int64_t end) {
    for (int64_t sample = begin; sample < end; ++sample) pad_sample(sample);
  });
  return Borders{offsets, std::move(buffer)};
}

}  // namespace ndb::cpu
