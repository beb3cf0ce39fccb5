// The positions of extremes, and binary search. NaN is above every number.
#include <cmath>
#include <limits>

#include "cpu/drivers.h"
#include "cpu/lines.h"

namespace ndb::cpu {
namespace {

// Values that are read twice, first for their extreme and then for its place. More leave L1.
constexpr int64_t kPiece = 2048;

class ExtremeFinder {
 public:
  ExtremeFinder(DType dtype, Reducer reducer)
      : dtype_(dtype),
        reducer_(reducer),
        size_(size_of(dtype)),
        reduce_(kernels().reductions[static_cast<int>(reducer)][index_of(dtype)]),
        locate_(kernels().indexing.locate[index_of(dtype)]) {}

  void find(const std::byte* values, int64_t length, int64_t lines, int64_t* out) const {
    constexpr int64_t kMostLines = 64;
    alignas(double) std::array<std::byte, kMostLines * sizeof(double)> extremes;
    // A bool's extreme is known, unless the whole line is the other value and the answer is 0.
    const bool known = dtype_ == DType::boolean;
    if (known) extremes.fill(reducer_ == Reducer::max ? std::byte{1} : std::byte{0});
    const int64_t block = std::clamp<int64_t>(kPiece / length, 1, kMostLines);
    for (int64_t first = 0; first < lines; first += block) {
      const std::byte* from = values + first * length * size_;
      if (length > 4 * kPiece && !known) {
        out[first] = find_by_pieces(from, length);
        continue;
      }
      const int64_t count = std::min(block, lines - first);
      if (!known) reduce_.lines(from, length, length, count, extremes.data());
      locate_(from, length, count, extremes.data(), out + first);
    }
  }

 private:
  // Only the first piece that holds the extreme is read again.
  int64_t find_by_pieces(const std::byte* values, int64_t length) const {
    const int64_t pieces = divide_up(length, kPiece);
    const auto length_of = [&](int64_t piece) { return std::min(kPiece, length - piece * kPiece); };
    const Array extremes = new_array({dtype_, {pieces}});
    parallel_ranges(pieces, kPiece / 2, [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece)
        reduce_.lines(values + piece * kPiece * size_, length_of(piece), 0, 1, extremes.at(piece));
    });
    int64_t piece = 0;
    int64_t within = 0;
    find(extremes.data, pieces, 1, &piece);
    locate_(values + piece * kPiece * size_, length_of(piece), 1, extremes.at(piece), &within);
    return piece * kPiece + within;
  }

  DType dtype_;
  Reducer reducer_;
  int64_t size_;
  const ReduceKernels& reduce_;
  Locator locate_;
};

// Borrowed memory may hold any byte in a bool.
struct Flag {
  uint8_t byte;
  bool operator<(Flag other) const { return (byte == 0) & (other.byte != 0); }
  bool operator<=(Flag other) const { return !(other < *this); }
};

using Pair [[gnu::vector_size(16)]] = double;

// A grid of equal cells over the sorted values' range, which shows where a search may start. A
// value's cell never decreases as the value grows, so all in earlier cells precede it, and none in
// later ones. Without a grid, every search covers the whole array.
template <class T>
class Guide {
 public:
  Guide(const T* sorted, int64_t length, int64_t searches) : window_(length) {
    if constexpr (std::is_arithmetic_v<T>) {
      // Laying it out takes about as long for each value as a search in cache does.
      const int64_t fewest = length < 65536 ? 4 * length + 1024 : length;
      if (searches < fewest || length < 8 || length > INT32_MAX) return;
      // Two cells for each value keep evenly spaced ones apart.
      const int64_t cells = length < 65536 ? 2 * length : length / 4;
      least_ = static_cast<double>(sorted[0]);
      last_cell_ = static_cast<double>(cells - 1);
      scale_ = last_cell_ / (static_cast<double>(sorted[length - 1]) - least_);
      if (scale_ > 0 && std::isfinite(scale_)) lay_out(sorted, length, cells);
    }
  }

  bool has_grid() const { return !starts_.empty(); }
  int64_t window() const { return window_; }
  int64_t start_of(T value) const { return starts_[cell_of(value)]; }

 private:
  int64_t cell_of(T value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      const double place = (static_cast<double>(value) - least_) * scale_;
      // Through a vector, since a comparison of plain numbers may become a branch.
      const Pair above = Pair{place} > 0 ? Pair{place} : Pair{};
      const Pair inside = above < last_cell_ ? above : Pair{last_cell_};
      return static_cast<int64_t>(inside[0]);
    } else {
      return 0;
    }
  }

  // An array that is out of order gets no grid, and so the answers that any other call would give.
  void lay_out(const T* sorted, int64_t length, int64_t cells) {
    std::vector<int32_t> starts(cells);
    bool in_order = true;
    for (int64_t at = 0; at < length; ++at) {
      in_order &= sorted[std::max<int64_t>(at - 1, 0)] <= sorted[at];
      ++starts[cell_of(sorted[at])];
    }
    const int64_t window = std::ranges::max(starts);
    if (!in_order || window > length / 8) return;
    int64_t start = 0;
    for (int32_t& cell : starts)
      start += std::exchange(cell, static_cast<int32_t>(std::min(start, length - window)));
    window_ = window;
    starts_ = std::move(starts);
  }

  int64_t window_;
  double least_ = 0;
  double scale_ = 0;
  double last_cell_ = 0;
  std::vector<int32_t> starts_;
};

// Count searches take their steps together and without branches, so their loads overlap.
template <int Count, bool kRight, class T>
void search_together(const T* sorted, const Guide<T>& guide, const T* sought, int64_t* out) {
  const auto precedes = [](T found, T value) { return kRight ? found <= value : found < value; };
  std::array<const T*, Count> low;
  low.fill(sorted);
  if (guide.has_grid()) {
#pragma GCC unroll 12
    for (int at = 0; at < Count; ++at) low[at] += guide.start_of(sought[at]);
  }
  for (int64_t length = guide.window(); length > 1; length -= length / 2) {
#pragma GCC unroll 12
    for (int at = 0; at < Count; ++at) {
      const T* middle = low[at] + length / 2;
      const bool above = precedes(*middle, sought[at]);
      low[at] = __builtin_expect_with_probability(above, 1, 0.5) ? middle : low[at];
    }
  }
#pragma GCC unroll 12
  for (int at = 0; at < Count; ++at) out[at] = low[at] - sorted + precedes(*low[at], sought[at]);
}

template <bool kRight, class T>
void search(const T* sorted, int64_t length, const Guide<T>& guide, const T* sought, int64_t count,
            int64_t* out) {
  // With fewer, the processor waits for each load; more do not fit in its registers.
  constexpr int kMany = 12;
  constexpr int kFew = 4;
  int64_t at = 0;
  for (; at + kMany <= count; at += kMany)
    search_together<kMany, kRight>(sorted, guide, sought + at, out + at);
  for (; at + kFew <= count; at += kFew)
    search_together<kFew, kRight>(sorted, guide, sought + at, out + at);
  for (; at < count; ++at) search_together<1, kRight>(sorted, guide, sought + at, out + at);

  if constexpr (std::is_floating_point_v<T>) {
    int64_t place_of_nan = length;
    const T infinity = std::numeric_limits<T>::infinity();
    if (!kRight && std::isnan(sorted[length - 1]))
      search_together<1, true>(sorted, guide, &infinity, &place_of_nan);
    for (at = 0; at < count; ++at) {
      if (std::isnan(sought[at])) [[unlikely]]
        out[at] = place_of_nan;
    }
  }
}

}  // namespace

void find_extreme(const Call& call, Reducer reducer) {
  const View& in = call.inputs[0];
  const int axis = normalize_axis(call.attributes.number("axis"), in.rank());
  const Held lines = axis_last(in, axis);
  const int64_t length = in.shape[axis];
  const ExtremeFinder finder(in.dtype, reducer);
  parallel_ranges(call.output.count(), length, [&](int64_t begin, int64_t end) {
    finder.find(lines.at(begin * length), length, end - begin, call.output.as<int64_t>() + begin);
  });
}

void search_sorted(const Call& call) {
  const int64_t length = call.inputs[0].shape[0];
  if (length == 0) return clear(call.output);
  const Held sorted = row_major(call.inputs[0]);
  const Held values = row_major(call.inputs[1]);
  const bool right = call.attributes.flag("right");
  with_element_type(sorted.dtype, [&]<class Element>(Element) {
    using T = std::conditional_t<std::is_same_v<Element, bool>, Flag, Element>;
    const Guide<T> guide(sorted.as<T>(), length, values.count());
    parallel_ranges(values.count(), 8, [&](int64_t begin, int64_t end) {
      (right ? search<true, T> : search<false, T>)(sorted.as<T>(), length, guide,
                                                   values.as<T>() + begin, end - begin,
                                                   call.output.as<int64_t>() + begin);
    });
  });
}

}  // namespace ndb::cpu
