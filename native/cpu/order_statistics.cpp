// The values at a few places of the sorted order, and partitions at them, found without sorting.
#include <atomic>
#include <cstring>

#include "cpu/keys.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "cpu/signals.h"
#include "cpu/sorting.h"
#include "ops/host.h"

namespace ndb::cpu {
namespace {

// Shorter lines are sorted as fast.
constexpr int64_t kShortestSelected = 256;
// From here on, a sample narrows the search first.
constexpr int64_t kShortestSampled = 32768;
constexpr int64_t kSampleSize = 2048;
// Four deviations of a place in the sample. Fewer miss more often; more keep more keys.
constexpr int64_t kMargin = 90;
// Each takes a pass over the line, and more of those cost as much as sorting it.
constexpr size_t kMostSpans = 8;

struct Span {
  int64_t first;
  int64_t end;
};

template <class Key>
class Selector {
 public:
  Selector(DType dtype, int64_t length) : dtype_(dtype), length_(length), keys_(length) {}

  std::span<const Key> keys_at(const std::byte* line, Span span) {
    lossy_ = false;
    auto [skipped, count] =
        length_ < kShortestSampled ? std::pair<int64_t, int64_t>() : keep_near(line, span);
    if (skipped > span.first || skipped + count < span.end) {  // no sample, or a misleading one
      lossy_ = encode_(line, keys_.data(), length_, false);
      skipped = 0;
      count = length_;
    }
    kernel_.select(keys_.data(), count, span.first - skipped, span.end - skipped);
    return {keys_.data() + (span.first - skipped), keys_.data() + (span.end - skipped)};
  }

  // Gives false where it takes a sort to tell the zeros apart.
  bool select(const std::byte* line, Span span, std::byte* out) {
    const std::span<const Key> found = keys_at(line, span);
    if (lossy_ && std::ranges::binary_search(found, 0)) return false;
    kernel_.decode[index_of(dtype_)](found.data(), out + span.first * size_, std::ssize(found),
                                     false);
    return true;
  }

 private:
  // Floyd and Rivest's method. Gives how many keys are below those that it keeps, and their number.
  std::pair<int64_t, int64_t> keep_near(const std::byte* line, Span span) {
    const auto [low, high] = bounds_of(line, span);
    const int64_t parts = std::min<int64_t>(length_ / kTaskWork, 4 * thread_count());
    std::vector<int64_t> kept(parts);
    std::atomic<int64_t> below = 0;
    parallel_for(parts, [&, low = low, high = high](int64_t part) {
      const int64_t start = share_start(length_, parts, part);
      const int64_t end = share_start(length_, parts, part + 1);
      alignas(kAlignment) std::array<Key, kBlockKeys> block;
      Key* to = keys_.data() + start;
      int64_t lower = 0;
      bool lossy = false;
      for (int64_t at = start; at < end; at += kBlockKeys) {
        const int64_t count = std::min(kBlockKeys, end - at);
        lossy |= encode_(line + at * size_, block.data(), count, false);
        to += kernel_.keep_between(block.data(), count, low, high, to, lower);
      }
      kept[part] = to - (keys_.data() + start);
      below += lower;
      if (lossy) lossy_ = true;
    });
    int64_t count = 0;
    for (int64_t part = 0; part < parts; count += kept[part++]) {
      std::memmove(keys_.data() + count, keys_.data() + share_start(length_, parts, part),
                   kept[part] * sizeof(Key));
    }
    return {below, count};
  }

  std::pair<Key, Key> bounds_of(const std::byte* line, Span span) {
    const int64_t step = length_ / kSampleSize;
    Key* values = keys_.data();
    Key* sample = values + kSampleSize;
    // The places are irregular, so that no period of the data can mislead.
    with_element_type(dtype_, [&]<class T>(T) {
      for (int64_t at = 0; at < kSampleSize; ++at) {
        const int64_t place = share_start(length_, kSampleSize, at) + at * at * 40503 % step;
        std::memcpy(reinterpret_cast<T*>(values) + at, line + place * sizeof(T), sizeof(T));
      }
    });
    encode_(reinterpret_cast<std::byte*>(values), sample, kSampleSize, false);
    kernel_.sort(sample, kSampleSize, kSampleSize);
    const int64_t first = span.first * kSampleSize / length_ - kMargin;
    const int64_t last = span.end * kSampleSize / length_ + kMargin;
    return {first < 0 ? std::numeric_limits<Key>::min() : sample[first],
            last >= kSampleSize ? std::numeric_limits<Key>::max() : sample[last]};
  }

  DType dtype_;
  int64_t length_;
  int64_t size_ = size_of(dtype_);
  const KeyKernels<Key>& kernel_ = key_kernels<Key>();
  typename KeyKernels<Key>::Encoder encode_ = kernel_.encode[index_of(dtype_)];
  KeyBuffer<Key> keys_;
  std::atomic<bool> lossy_ = false;
};

template <class Key>
void select_lines(const Lines& lines, DType dtype, std::span<const Span> spans, int64_t begin,
                  int64_t end) {
  const int64_t length = lines.length();
  Selector<Key> selector(dtype, length);
  for (int64_t line = begin; line < end; ++line) {
    const auto selects = [&](Span span) {
      return selector.select(lines.in(line), span, lines.out(line));
    };
    const View in{const_cast<std::byte*>(lines.in(line)), dtype, {length}, {1}};
    const View out{lines.out(line), dtype, {length}, {1}};
    if (!std::ranges::all_of(spans, selects)) {
      sort_along(in, out, 0, false, false);
    } else if (is_float(dtype) && spans.back().end < length) {
      const View last{out.at(length - 1), dtype, {}, {}};
      length <= kLongestColumns
          ? kernels_for(Reducer::max, dtype).lines(in.data, length, 0, 1, last.data)
          : reduce_last_axis(Reducer::max, {in}, last);
    }
  }
}

// Lists a line's positions, or its values, in three groups: of the keys below the pivot, at it, and
// above it.
template <class Key>
class Splitter {
 public:
  Splitter(DType dtype, int64_t length, bool gives_values)
      : dtype_(dtype),
        gives_values_(gives_values),
        length_(length),
        parts_(std::clamp<int64_t>(length / kTaskWork, 1, kMostParts)) {}

  void split(const std::byte* line, Key pivot, std::byte* out) const {
    std::array<Groups, kMostParts> groups;
    parallel_for(parts_, [&](int64_t part) { groups[part] = counted(line, part, pivot); });
    for (int64_t group = 0, place = 0; group < 3; ++group) {
      for (Groups& own : std::span(groups.data(), parts_)) {
        own[group] = {place, place + own[group].end};
        place = own[group].end;
      }
    }
    parallel_for(parts_, [&](int64_t part) { list(line, part, pivot, groups[part], out); });
  }

 private:
  static constexpr int64_t kMostParts = 32;
  // Two such blocks are on the stack.
  static constexpr int64_t kBlock = kBlockKeys / 2;

  using Groups = std::array<Span, 3>;

  // Calls body(keys, count, first position, room for as many, whether decoding would lose bits).
  template <class Body>
  void for_each_block(const std::byte* line, int64_t part, const Body& body) const {
    alignas(kAlignment) std::array<Key, kBlock> keys, room;
    const int64_t end = share_start(length_, parts_, part + 1);
    for (int64_t at = share_start(length_, parts_, part); at < end; at += kBlock) {
      const int64_t count = std::min(kBlock, end - at);
      const bool lossy =
          kernel_.encode[index_of(dtype_)](line + at * size_of(dtype_), keys.data(), count, false);
      body(keys.data(), count, at, room.data(), lossy);
    }
  }

  // Each group's `end` is its size.
  Groups counted(const std::byte* line, int64_t part, Key pivot) const {
    Groups groups{};
    for_each_block(line, part, [&](const Key* keys, int64_t count, int64_t, Key* room, bool) {
      groups[1].end += kernel_.keep_between(keys, count, pivot, pivot, room, groups[0].end);
      groups[2].end += count;
    });
    groups[2].end -= groups[0].end + groups[1].end;
    return groups;
  }

  // The positions of the keys from `low` to `high`, counted from `first`.
  static int64_t find_between(const Key* keys, int64_t count, Key low, Key high, Key first,
                              Key* to) {
    if constexpr (sizeof(Key) == 8) {
      return kernels().of(DType::float64).signals->find_between(keys, count, low, high, first, to);
    } else {
      int64_t found = 0;
      for (Key at = 0; at < count; ++at) {
        to[found] = first + at;
        found += (low <= keys[at]) & (keys[at] <= high);
      }
      return found;
    }
  }

  void list(const std::byte* line, int64_t part, Key pivot, Groups groups, std::byte* out) const {
    constexpr Key kLeast = std::numeric_limits<Key>::min(), kMost = std::numeric_limits<Key>::max();
    // A group past the last key is empty, and is skipped.
    const std::array<Key, 3> lows{kLeast, pivot, std::min<Key>(pivot, kMost - 1) + 1};
    const std::array<Key, 3> highs{std::max<Key>(pivot, kLeast + 1) - 1, pivot, kMost};
    const int64_t size = size_of(gives_values_ ? dtype_ : DType::int64);
    const auto add = [&](const Key* keys, int64_t count, int64_t first, Key* room, bool lossy) {
      const bool decodes = gives_values_ && !lossy;
      for (int group = 0; group < 3; ++group) {
        auto& [next, end] = groups[group];
        if (next == end) continue;
        int64_t below = 0;
        const int64_t all =
            decodes ? kernel_.keep_between(keys, count, lows[group], highs[group], room, below)
                    : find_between(keys, count, lows[group], highs[group],
                                   gives_values_ ? 0 : first, room);
        // Another thread may have changed the line since it was counted.
        const int64_t found = std::min(all, end - next);
        std::byte* to = out + next * size;
        if (decodes) {
          kernel_.decode[index_of(dtype_)](room, to, found, false);
        } else if (gives_values_) {
          with_element_type(dtype_, [&]<class T>(T) {
            for (int64_t at = 0; at < found; ++at)
              std::memcpy(to + at * sizeof(T), line + (first + room[at]) * sizeof(T), sizeof(T));
          });
        } else {
          std::memcpy(to, room, found * size);
        }
        next += found;
      }
    };
    for_each_block(line, part, add);
    for (const auto& [next, end] : groups) std::memset(out + next * size, 0, (end - next) * size);
  }

  DType dtype_;
  bool gives_values_;
  int64_t length_;
  int64_t parts_;
  const KeyKernels<Key>& kernel_ = key_kernels<Key>();
};

template <class Key>
void split_lines(const View& in, int64_t axis, int64_t kth, const View& out, bool gives_values) {
  const Lines lines(in, out, normalize_axis(axis, out.rank()));
  lines.run(kSortWork / 2, [&](int64_t begin, int64_t end) {
    Selector<Key> selector(in.dtype, lines.length());
    const Splitter<Key> splitter(in.dtype, lines.length(), gives_values);
    for (int64_t line = begin; line < end; ++line)
      splitter.split(lines.in(line), selector.keys_at(lines.in(line), {kth, kth + 1})[0],
                     lines.out(line));
  });
}

}  // namespace

void argpartition(const Call& call) {
  split_lines<int64_t>(call.inputs[0], call.attributes.number("axis"),
                       call.attributes.number("kth"), call.output, false);
}

}  // namespace ndb::cpu

void ndb::host::partition(const View& in, int64_t axis, int64_t kth, const View& out) {
  const auto split = size_of(in.dtype) == 8 ? cpu::split_lines<int64_t> : cpu::split_lines<int32_t>;
  split(in, axis, kth, out, true);
}

void ndb::host::sort_at(const View& in, std::span<const int64_t> places, const View& out) {
  using namespace cpu;
  if (is_complex(in.dtype)) refuse_complex(in.dtype);
  const int axis = in.rank() - 1;
  const int64_t length = in.shape.back();
  // Places that one pass would keep anyway share it.
  const int64_t reach = length < kShortestSampled ? length : length * kMargin / kSampleSize;
  std::vector<Span> spans;
  for (const int64_t place : places) {
    if (spans.empty() || place - spans.back().end > reach) spans.push_back({place, place});
    spans.back().end = place + 1;
  }
  const auto is_wide = [&](Span span) { return span.end - span.first > length / 2; };
  if (length < kShortestSelected || spans.empty() || spans.size() > kMostSpans ||
      std::ranges::any_of(spans, is_wide))
    return sort_along(in, out, axis, false, false);
  const Lines lines(in, out, axis);
  const auto select = size_of(in.dtype) == 8 ? select_lines<int64_t> : select_lines<int32_t>;
  lines.run(kSortWork,
            [&](int64_t begin, int64_t end) { select(lines, in.dtype, spans, begin, end); });
}
