// The values at a few places of the sorted order, found without sorting.
#include <atomic>
#include <cstring>

#include "cpu/keys.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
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

  // Gives false where it takes a sort: after a misleading sample, or to tell the zeros apart.
  bool select(const std::byte* line, Span span, std::byte* out) {
    lossy_ = false;
    int64_t count = length_;
    int64_t skipped = 0;
    if (length_ < kShortestSampled) {
      lossy_ = encode_(line, keys_.data(), length_, false);
    } else {
      std::tie(skipped, count) = keep_near(line, span);
      if (skipped > span.first || skipped + count < span.end) return false;
    }
    kernel_.select(keys_.data(), count, span.first - skipped, span.end - skipped);
    const std::span found(keys_.data() + (span.first - skipped), span.end - span.first);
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

}  // namespace
}  // namespace ndb::cpu

void ndb::host::sort_at(const View& in, std::span<const int64_t> places, const View& out) {
  using namespace cpu;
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
