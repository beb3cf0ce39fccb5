// Sorting and searching. Values become unsigned keys in the same order, so one routine serves
// every dtype, and NaN and the two zeros need no care after that.
#include <bit>
#include <numeric>

#include "cpu/drivers.h"
#include "cpu/lines.h"
#include "ops/order_key.h"

namespace ndb::cpu {
namespace {

// Below this, counting 256 digits for every byte of the key costs more than comparing.
constexpr int64_t kShortestRadixSort = 400;

using KeyReader = uint64_t (*)(const std::byte*, int64_t);

KeyReader key_reader(DType dtype) {
  return with_element_type(dtype, []<class T>(T) -> KeyReader { return key_of<T>; });
}

struct Entry {
  uint64_t key;
  int64_t position;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

// Most significant digit first, so that after one pass over memory the rest happens in cache.
// The sorted entries end up in `entries`.
void radix_sort(Entry* entries, Entry* spare, int64_t count) {
  if (count < kShortestRadixSort) return std::sort(entries, entries + count);
  const auto [least, most] = std::ranges::minmax(std::span(entries, count), {}, &Entry::key);
  if (least.key == most.key) return;
  constexpr int kDigitBits = 11;
  const int digit_bits =
      std::min<int>(kDigitBits, std::bit_width(static_cast<uint64_t>(count)) - 2);
  const int shift =
      std::max<int>(static_cast<int>(std::bit_width(most.key - least.key)) - digit_bits, 0);
  const auto digit = [shift, base = least.key](const Entry& entry) {
    return (entry.key - base) >> shift;
  };

  std::vector<int64_t> ends(digit(most) + 2);
  for (const Entry& entry : std::span(entries, count)) ++ends[digit(entry) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (const Entry& entry : std::span(entries, count)) spare[ends[digit(entry)]++] = entry;
  parallel_ranges(std::ssize(ends) - 1, 16 * count / std::ssize(ends),
                  [&](int64_t first, int64_t last) {
                    for (int64_t bucket = first; bucket < last; ++bucket) {
                      const int64_t begin = bucket == 0 ? 0 : ends[bucket - 1];
                      radix_sort(spare + begin, entries + begin, ends[bucket] - begin);
                      std::copy(spare + begin, spare + ends[bucket], entries + begin);
                    }
                  });
}

}  // namespace

void sort(const Call& call, bool gives_positions) {
  const View& in = call.inputs[0];
  const Lines lines(in, call.output, normalize_axis(call.attributes.number("axis"), in.rank()));
  const int64_t length = lines.length();
  const int64_t kept = lines.out_length();
  const KeyReader key = key_reader(in.dtype);
  const uint64_t reversal = call.attributes.flag("descending") ? UINT64_MAX : 0;
  lines.run(32, [&](int64_t begin, int64_t end) {
    const Array memory = new_array({DType::uint8, {2 * length, sizeof(Entry)}});
    auto* entries = memory.as<Entry>();
    for (int64_t line = begin; line < end; ++line) {
      const std::byte* values = lines.in(line);
      for (int64_t at = 0; at < length; ++at) entries[at] = {key(values, at) ^ reversal, at};
      if (kept * 16 < length) {
        std::partial_sort(entries, entries + kept, entries + length);
      } else {
        radix_sort(entries, entries + length, length);
      }
      if (gives_positions) {
        std::transform(entries, entries + kept, reinterpret_cast<int64_t*>(lines.out(line)),
                       [](const Entry& entry) { return entry.position; });
        continue;
      }
      with_element_type(in.dtype, [&]<class T>(T) {
        std::transform(
            entries, entries + kept, reinterpret_cast<T*>(lines.out(line)),
            [&](const Entry& entry) { return reinterpret_cast<const T*>(values)[entry.position]; });
      });
    }
  });
}

// The vector kernel finds the extreme value, and then only its first place is sought.
void find_extreme(const Call& call, Reducer reducer) {
  const View& in = call.inputs[0];
  const int axis = normalize_axis(call.attributes.number("axis"), in.rank());
  const Dims shape = in.narrowed(axis, 0, 1).shape;
  const Lines lines(in, {call.output.data, DType::int64, shape, row_major_strides(shape)}, axis);
  const auto extreme_of = kernels().reductions[static_cast<int>(reducer)][index_of(in.dtype)].lines;
  with_element_type(in.dtype, [&]<class T>(T) {
    lines.run(2, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        alignas(T) std::array<std::byte, sizeof(T)> extreme;
        const std::byte* values = lines.in(line);
        extreme_of(values, lines.length(), 0, 1, extreme.data());
        const uint64_t wanted = key_of<T>(extreme.data(), 0);
        int64_t at = 0;
        // Another thread may be writing to the array, so the value need not be found.
        for (const int64_t last = lines.length() - 1; at < last && key_of<T>(values, at) != wanted;)
          ++at;
        *reinterpret_cast<int64_t*>(lines.out(line)) = at;
      }
    });
  });
}

void search_sorted(const Call& call) {
  const Held sorted = row_major(call.inputs[0]);
  const Held values = row_major(call.inputs[1]);
  const bool right = call.attributes.flag("right");
  const KeyReader key = key_reader(sorted.dtype);
  parallel_ranges(values.count(), 64, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      const uint64_t sought = key(values.data, at);
      int64_t low = 0;
      for (int64_t high = sorted.shape[0]; low < high;) {
        const int64_t middle = std::midpoint(low, high);
        const uint64_t found = key(sorted.data, middle);
        if (found < sought || (right && found == sought)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      call.output.as<int64_t>()[at] = low;
    }
  });
}

}  // namespace ndb::cpu
