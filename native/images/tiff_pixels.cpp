#include "images/tiff_pixels.h"

#include <numeric>

#include "core/thread_pool.h"
#include "images/tiff_parts.h"
#include "ops/eager.h"

namespace ndb::tiff {
namespace {

// One of the samples that are used, for every pixel.
class Channel {
 public:
  // `segments` has where each one of its plane starts.
  Channel(const Layout& layout, int sample, std::vector<const uint8_t*> segments)
      : layout_(layout),
        segments_(std::move(segments)),
        sample_(sample),
        bits_(layout.bits[sample]),
        row_bytes_(layout.row_bytes(sample)),
        reversed_(layout.bits_reversed && layout.compression.codec == Codec::none) {
    const auto all = layout.bits.begin();
    first_bit_ = layout.planar ? 0 : std::reduce(all, all + sample);
    pixel_bits_ = layout.planar ? bits_ : std::reduce(all, layout.bits.end());
  }

  // The numbers of one row, as they were before any predictor.
  void read(int64_t y, std::span<uint16_t> values) const {
    each_piece(y, [&](const uint8_t* row, int64_t left, int64_t pixels) {
      const auto part = values.subspan(left, pixels);
      if (layout_.subsampled()) {
        read_blocks(row, y % layout_.segment_height % layout_.block_height, part);
      } else {
        read_row(row, part);
      }
      for (size_t x = 1; layout_.differenced && x < part.size(); ++x)
        part[x] = (part[x] + part[x - 1]) & ((1 << bits_) - 1);
    });
  }

  // One row of the whole plane, for a layout that `stores_pixels`.
  void copy(int64_t y, uint8_t* to) const {
    const int step = pixel_bits_ / 8;
    each_piece(y, [&](const uint8_t* row, int64_t left, int64_t pixels) {
      uint8_t* piece = to + left * step;
      std::copy_n(row, pixels * step, piece);
      for (int64_t at = step; layout_.differenced && at < pixels * step; ++at)
        piece[at] += piece[at - step];
    });
  }

 private:
  // Each segment that the row crosses gives its bytes, its first column and its number of pixels.
  template <class Visit>
  void each_piece(int64_t y, const Visit& visit) const {
    const int64_t offset = y % layout_.segment_height / layout_.block_height * row_bytes_;
    const int64_t first = y / layout_.segment_height * layout_.across();
    for (int64_t column = 0; column < layout_.across(); ++column) {
      const int64_t left = column * layout_.segment_width;
      visit(segments_[first + column] + offset, left,
            std::min(layout_.segment_width, layout_.width - left));
    }
  }

  int byte(const uint8_t* row, int64_t at) const { return reversed_ ? reversed(row[at]) : row[at]; }

  // A block is its lumas, row by row, and then one Cb and one Cr.
  void read_blocks(const uint8_t* row, int64_t line, std::span<uint16_t> values) const {
    const int across = layout_.block_width;
    const int lumas = across * layout_.block_height;
    for (int64_t x = 0; x < std::ssize(values); ++x) {
      const int64_t place = sample_ == 0 ? line * across + x % across : lumas + sample_ - 1;
      values[x] = byte(row, x / across * (lumas + 2) + place);
    }
  }

  // Only samples of 16 bits have a byte order. Others are packed from the high bit down.
  void read_row(const uint8_t* row, std::span<uint16_t> values) const {
    const auto each = [&](const auto& sample_at) {
      int64_t bit = first_bit_;
      for (uint16_t& value : values) value = sample_at(std::exchange(bit, bit + pixel_bits_));
    };
    const bool aligned = first_bit_ % 8 == 0 && pixel_bits_ % 8 == 0;
    if (aligned && bits_ == 8) return each([&](int64_t bit) { return byte(row, bit >> 3); });
    if (aligned && bits_ == 16) {
      const int high = layout_.directory.big_endian() ? 0 : 1;
      return each([&](int64_t bit) {
        return byte(row, (bit >> 3) + high) << 8 | byte(row, (bit >> 3) + 1 - high);
      });
    }
    each([&](int64_t bit) {
      const int64_t end = bit + bits_;
      int window = 0;
      for (int64_t at = bit >> 3; 8 * at < end; ++at) window = window << 8 | byte(row, at);
      return window >> (-end & 7) & ((1 << bits_) - 1);
    });
  }

  const Layout& layout_;
  std::vector<const uint8_t*> segments_;
  int sample_;
  int bits_;
  int64_t row_bytes_;
  bool reversed_;
  int first_bit_;
  int pixel_bits_;
};

// Where each segment of the plane starts, in the file or in the parts from `unpacked` on.
std::vector<const uint8_t*> segments_of(const Layout& layout, int plane,
                                        std::span<const Bytes> unpacked) {
  std::vector<const uint8_t*> starts;
  const int64_t row_bytes = layout.row_bytes(plane);
  for (int64_t segment = 0; segment < layout.segments_per_plane(); ++segment) {
    if (layout.compression.codec == Codec::none) {
      starts.push_back(layout.stored(plane, segment).data());
      continue;
    }
    const Bytes part = unpacked[layout.holds_jpeg() ? segment : 0];
    const int64_t offset = layout.holds_jpeg() ? 0 : segment * layout.rows_of(0) * row_bytes;
    require(offset + layout.rows_of(segment) * row_bytes <= std::ssize(part),
            "its data unpacks to too few samples");
    starts.push_back(part.data() + offset);
  }
  return starts;
}

std::vector<Channel> channels_of(const Layout& layout, std::span<const Bytes> unpacked) {
  require(std::ssize(unpacked) == part_count(layout), "the file has ", part_count(layout),
          " parts, but the samples of ", unpacked.size(), " are given");
  const size_t per_plane = unpacked.size() / layout.planes().size();
  std::vector<Channel> channels;
  for (const int sample : layout.used) {
    const auto own = unpacked.subspan(layout.planar ? channels.size() * per_plane : 0);
    channels.emplace_back(layout, sample, segments_of(layout, layout.planar ? sample : 0, own));
  }
  return channels;
}

// Puts the row of one of the used samples among the others, as `Encoding` takes them.
void spread(const Layout& layout, int position, std::span<const uint16_t> values,
            uint16_t* samples) {
  const int step = layout.encoding.samples();
  const size_t colours = layout.palette.size() / 3;
  if (colours > 0 && position == 0) {
    for (const uint16_t index : values) {
      for (int channel = 0; channel < 3; ++channel)
        samples[channel] = layout.palette[channel * colours + index];
      samples += step;
    }
    return;
  }
  const int bits = layout.bits[layout.used[position]];
  const int place = colours > 0 ? 3 : position;
  for (size_t x = 0; x < values.size(); ++x) samples[x * step + place] = widened(values[x], bits);
}

// Whether its bytes are RGB or RGBA already, as those of most files are.
bool stores_pixels(const Layout& layout) {
  const Encoding& encoding = layout.encoding;
  return encoding.space == ColourSpace::rgb && layout.palette.empty() && !encoding.premultiplied &&
         !layout.planar && !layout.bits_reversed &&
         layout.bits == std::vector(encoding.channels(), 8);
}

}  // namespace

Array pixels_of(const Layout& layout, std::span<const Bytes> unpacked) {
  const std::vector<Channel> channels = channels_of(layout, unpacked);
  const Encoding& encoding = layout.encoding;
  Array pixels = new_array({DType::uint8, {layout.height, layout.width, encoding.channels()}});
  const bool plain = stores_pixels(layout);
  parallel_ranges(layout.height, pixels.strides[0], [&](int64_t begin, int64_t end) {
    std::vector<uint16_t> values(layout.width);
    std::vector<uint16_t> samples(layout.width * encoding.samples());
    for (int64_t y = begin; y < end; ++y) {
      uint8_t* row = pixels.as<uint8_t>() + y * pixels.strides[0];
      if (plain) {
        channels[0].copy(y, row);
        continue;
      }
      for (int position = 0; position < std::ssize(channels); ++position) {
        channels[position].read(y, values);
        spread(layout, position, values, samples.data());
      }
      encoding.convert(samples, row);
    }
  });
  return pixels;
}

}  // namespace ndb::tiff
