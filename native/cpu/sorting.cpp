// Stable sorts. Equal keys mean equal values, so `sort` needs no stable algorithm, and `argsort`
// sorts tags, which end in positions and so are never equal.
#include "cpu/sorting.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "cpu/drivers.h"
#include "cpu/keys.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"

namespace ndb::cpu {
namespace {

// Below this, moving keys to another core's cache costs more than its help saves.
constexpr int64_t kShortestSharedSort = 16384;
// A counting sort writes to as many places at once as the keys have values, which must stay in
// cache.
constexpr int kMostCountedBits = 11;

// Partitions until each thread has several parts, and then sorts those.
template <class Key>
void sort_shared(Key* keys, int64_t count, int64_t kept) {
  const KeyKernels<Key>& kernel = key_kernels<Key>();
  if (kernel.is_sorted(keys, count)) return;
  std::vector<int64_t> starts{0, count};
  for (int64_t parts = 1; parts < 8 * thread_count() && parts * kShortestSharedSort <= count;
       parts *= 2) {
    std::vector<int64_t> finer(2 * parts + 1, count);
    parallel_for(parts, [&](int64_t part) {
      const int64_t start = starts[part];
      const int64_t length = starts[part + 1] - start;
      const bool splits = start < kept && length >= kShortestSharedSort / 2 &&
                          !kernel.is_sorted(keys + start, length);
      finer[2 * part] = start;
      finer[2 * part + 1] =
          start + (splits ? kernel.partition(keys + start, length, kept - start) : 0);
    });
    starts = std::move(finer);
  }
  parallel_for(std::ssize(starts) - 1, [&](int64_t part) {
    const int64_t start = starts[part];
    const int64_t end = starts[part + 1];
    if (start < kept) kernel.sort(keys + start, end - start, std::min(kept, end) - start);
  });
}

template <class Key>
void sort_keys(const KeyKernels<Key>& kernel, Key* keys, int64_t count, int64_t kept) {
  if (kept >= kShortestSharedSort && thread_count() > 1) return sort_shared(keys, count, kept);
  kernel.sort(keys, count, kept);
}

// Gives true if the keys lost bits.
template <class Key>
bool encode(const std::byte* values, DType dtype, Key* keys, int64_t count, bool descending) {
  const auto kernel = key_kernels<Key>().encode[index_of(dtype)];
  std::atomic<bool> lossy = false;
  parallel_ranges(count, 1, [&](int64_t begin, int64_t end) {
    if (kernel(values + begin * size_of(dtype), keys + begin, end - begin, descending))
      lossy = true;
  });
  return lossy;
}

// Gives the zeros and the NaNs of a sorted line their own bits, in their first order.
template <class T>
void restore_bits(std::span<const T> values, std::span<T> sorted, bool descending) {
  auto zero =
      std::ranges::partition_point(sorted, [&](T x) { return descending ? !(x <= 0) : x < 0; });
  auto nan =
      std::ranges::partition_point(sorted, [&](T x) { return !descending && !std::isnan(x); });
  for (const T value : values) {
    if (std::abs(value) > 0) continue;
    auto& next = value == 0 ? zero : nan;
    if (next != sorted.end()) *next++ = value;
  }
}

// What sorting some of the lines needs to know.
struct Sort {
  const Lines& lines;
  DType dtype;
  bool descending;
  int64_t length = lines.length();
  int64_t kept = lines.out_length();
  int64_t block = std::max<int64_t>(kBlockKeys / length, 1);  // in lines
};

template <class Key>
void sort_values(const Sort& sort, int64_t begin, int64_t end) {
  const auto [lines, dtype, descending, length, kept, block] = sort;
  const KeyKernels<Key>& kernel = key_kernels<Key>();
  const int64_t size = size_of(dtype);
  const auto decode = [&kernel, &sort, size](const Key* keys, std::byte* out, int64_t count) {
    parallel_ranges(count, 1, [&](int64_t first, int64_t last) {
      kernel.decode[index_of(sort.dtype)](keys + first, out + first * size, last - first,
                                          sort.descending);
    });
  };
  const bool in_place = kept == length && size == sizeof(Key);
  KeyBuffer<Key> buffer(in_place ? 0 : length);
  for (int64_t first = begin; first < end; first += block) {
    const int64_t count = std::min(block, end - first);
    Key* keys = in_place ? reinterpret_cast<Key*>(lines.out(first)) : buffer.data();
    const bool lossy = encode(lines.in(first), dtype, keys, count * length, descending);
    for (int64_t line = 0; line < count; ++line) {
      sort_keys(kernel, keys + line * length, length, kept);
      if (kept < length) decode(keys + line * length, lines.out(first + line), kept);
    }
    if (kept == length) decode(keys, lines.out(first), count * length);
    using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
    for (int64_t line = first; lossy && line < first + count; ++line) {
      restore_bits<Float>(std::span(reinterpret_cast<const Float*>(lines.in(line)), length),
                          std::span(reinterpret_cast<Float*>(lines.out(line)), kept), descending);
    }
  }
}

// Orders one line's tags. Where a tag has no room for a whole key, ties are tagged again with the
// bits that come next.
class TagSort {
 public:
  TagSort(const SortKernels& kernel, const int64_t* keys, int64_t length)
      : kernel_(kernel), keys_(keys), last_(length - 1) {}

  void sort(int64_t* tags, int64_t count, int64_t kept, TagFormat format, uint64_t varying) const {
    if (std::countr_zero(varying) >= format.dropped_bits)
      return sort_keys(kernel_.wide, tags, count, kept);
    // One more shows whether a tie crosses the end of those that are kept.
    const int64_t sorted = std::min(kept + 1, count);
    sort_keys(kernel_.wide, tags, count, sorted);
    const int bits = format.position_bits;
    for (int64_t start = kernel_.first_tie(tags, sorted, bits); start < kept;) {
      const auto ties = [bits, tag = tags[start]](int64_t other) {
        return (tag ^ other) >> bits == 0;
      };
      int64_t* end = std::find_if_not(tags + start + 1, tags + sorted, ties);
      if (end == tags + sorted) end = std::partition(end, tags + count, ties);
      const int64_t length = end - (tags + start);
      break_ties(tags + start, length, std::min(length, kept - start), format);
      start += length;
      if (start < kept) start += kernel_.first_tie(end, sorted - start, bits);
    }
  }

 private:
  void break_ties(int64_t* tags, int64_t count, int64_t kept, TagFormat format) const {
    format.dropped_bits = std::max(format.dropped_bits - (64 - format.position_bits), 0);
    // The tags may be in an array that another thread writes to.
    const auto position_of = [mask = (int64_t{1} << format.position_bits) - 1,
                              last = last_](int64_t tag) { return std::min(tag & mask, last); };
    const int64_t first = keys_[position_of(tags[0])];
    uint64_t varying = 0;
    for (const int64_t tag : std::span(tags, count)) varying |= keys_[position_of(tag)] ^ first;
    if (varying == 0 && kept == count) return;
    for (int64_t& tag : std::span(tags, count))
      tag = format.tag<uint64_t>(keys_[position_of(tag)], position_of(tag));
    sort(tags, count, kept, format, varying);
  }

  const SortKernels& kernel_;
  const int64_t* keys_;
  int64_t last_;
};

// A counting sort, for a long line whose keys have a narrow range. Each thread counts its own part.
void count_positions(const int64_t* keys, int64_t length, int64_t least, int64_t bins,
                     int64_t* out) {
  const int64_t parts = std::clamp<int64_t>(length / kShortestSharedSort, 1, thread_count());
  const int64_t room = round_up(bins, 16);
  std::vector<int64_t> places(parts * room);
  const auto for_each_key = [&](const auto& visit) {
    parallel_for(parts, [&](int64_t part) {
      int64_t* const own = places.data() + part * room;
      const int64_t* const from = keys;
      const int64_t offset = least;
      const auto body = visit;
      for (int64_t at = share_start(length, parts, part),
                   end = share_start(length, parts, part + 1);
           at < end; ++at)
        body(own[from[at] - offset], at);
    });
  };
  for_each_key([](int64_t& count, int64_t /*at*/) { ++count; });
  for (int64_t bin = 0, place = 0; bin < bins; ++bin) {
    for (int64_t part = 0; part < parts; ++part)
      place += std::exchange(places[part * room + bin], place);
  }
  for_each_key([out](int64_t& place, int64_t at) {
    __builtin_prefetch(out + place + 8, 1);
    out[place++] = at;
  });
}

// The first few of a long line lie in as many of its pieces: those whose own best come first.
// Gives false if a NaN hides a piece's least value.
bool sort_best_pieces(const Sort& sort, int64_t line, int64_t piece) {
  const auto [lines, dtype, descending, length, kept, block] = sort;
  const View values{const_cast<std::byte*>(lines.in(line)), dtype, {length}, {1}};
  const int64_t whole = length / piece;
  const Array best = new_array({dtype, {whole}});
  const Reducer reducer = descending ? Reducer::max : Reducer::min;
  reduce_last_axis(reducer, {values.laid_out({whole, piece}, {piece, 1})}, best);
  const auto has_nan = [&]<class T>(T) {
    return std::ranges::any_of(std::span(best.as<T>(), whole), [](T x) { return std::isnan(x); });
  };
  if (!descending && is_float(dtype) && with_float_type(dtype, has_nan)) return false;

  // The values after the last whole piece always take part.
  std::vector<int64_t> chosen(kept + 1, whole);
  const View places{lines.out(line), DType::int64, {kept}, {1}};
  sort_along(best, {reinterpret_cast<std::byte*>(chosen.data()), DType::int64, {kept}, {1}}, 0,
             descending, true);
  std::ranges::sort(chosen);
  const Array candidates = new_array({dtype, {kept * piece + length % piece}});
  for (int64_t at = 0; at <= kept; ++at) {
    std::memcpy(candidates.at(at * piece), values.at(chosen[at] * piece),
                (at < kept ? piece : length % piece) * size_of(dtype));
  }
  sort_along(candidates, places, 0, descending, true);
  for (int64_t& place : std::span(places.as<int64_t>(), kept)) {
    // The result may be in an array that another thread writes to.
    const int64_t own = std::clamp<int64_t>(place, 0, candidates.count() - 1);
    place = chosen[own / piece] * piece + own % piece;
  }
  return true;
}

void sort_positions(const Sort& sort, int64_t begin, int64_t end) {
  const auto [lines, dtype, descending, length, kept, block] = sort;
  if (length >= 8192 && kept <= length / 512) {
    const int64_t piece = kept <= length / 16384 ? 512 : 128;
    while (begin < end && sort_best_pieces(sort, begin, piece)) ++begin;
    if (begin == end) return;
  }
  const SortKernels& kernel = kernels().sorting;
  const int bits = static_cast<int>(std::bit_width<uint64_t>(length - 1));
  KeyBuffer<int64_t> key_buffer(length);
  KeyBuffer<int64_t> tag_buffer(kept == length ? 0 : length);
  for (int64_t first = begin; first < end; first += block) {
    const int64_t count = std::min(block, end - first);
    const int64_t* keys = key_buffer.data();
    encode(lines.in(first), dtype, key_buffer.data(), count * length, descending);
    const KeyRange<int64_t> range = kernel.range_of(keys, count * length);
    const int key_bits = static_cast<int>(std::bit_width<uint64_t>(range.most - range.least));
    const TagFormat format{range.least, std::max(key_bits + bits - 64, 0), bits};
    for (int64_t line = first; line < first + count; ++line, keys += length) {
      auto* out = reinterpret_cast<int64_t*>(lines.out(line));
      if (kept == length && key_bits <= kMostCountedBits && length >> key_bits >= 64) {
        count_positions(keys, length, range.least, range.most - range.least + 1, out);
        continue;
      }
      int64_t* tags = kept == length ? out : tag_buffer.data();
      parallel_ranges(length, 1,
                      [&](int64_t from, int64_t to) { kernel.tag(keys, tags, from, to, format); });
      TagSort(kernel, keys, length).sort(tags, length, kept, format, range.varying);
      parallel_ranges(kept, 1, [&](int64_t from, int64_t to) {
        kernel.positions_of(tags + from, out + from, to - from, bits);
      });
    }
  }
}

}  // namespace

void sort_along(const View& in, const View& out, int axis, bool descending, bool gives_positions) {
  const Lines lines(in, out, axis);
  const Sort sort{lines, in.dtype, descending};
  const auto sort_lines = gives_positions          ? sort_positions
                          : size_of(in.dtype) == 8 ? sort_values<int64_t>
                                                   : sort_values<int32_t>;
  lines.run(kSortWork, [&](int64_t begin, int64_t end) { sort_lines(sort, begin, end); });
}

void sort(const Call& call, bool gives_positions) {
  const int axis = normalize_axis(call.attributes.number("axis"), call.output.rank());
  sort_along(call.inputs[0], call.output, axis, call.attributes.flag("descending"),
             gives_positions);
}

void top_k(const Call& call) {
  const int last = call.output.rank() - 1;
  const int axis = normalize_axis(call.attributes.number("axis"), last + 1);
  const Held rows = axis_last(call.inputs[0], axis);
  const Lines positions(rows, call.more_outputs[0].with_axis_last(axis), last);
  const Sort sort{positions, rows.dtype, call.attributes.flag("descending")};
  positions.run(kSortWork, [&](int64_t begin, int64_t end) { sort_positions(sort, begin, end); });
  const Lines values(rows, call.output.with_axis_last(axis), last);
  with_element_type(rows.dtype, [&]<class T>(T) {
    values.run(1, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const auto* chosen = reinterpret_cast<const int64_t*>(positions.out(line));
        const std::byte* from = values.in(line);
        std::byte* to = values.out(line);
        parallel_ranges(sort.kept, 1, [=](int64_t first, int64_t stop) {
          for (int64_t at = first; at < stop; ++at)
            std::memcpy(to + at * sizeof(T), from + chosen[at] * sizeof(T), sizeof(T));
        });
      }
    });
  });
}

}  // namespace ndb::cpu
