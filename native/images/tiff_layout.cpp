#include "images/tiff_layout.h"

#include <numeric>

#include "images/pixels.h"

namespace ndb::tiff {
namespace {

constexpr int64_t kMostSamples = 1 << 10;
constexpr int64_t kLongestTile = 1 << 20;
// What a Java array can hold.
constexpr int64_t kMostUnpackedBytes = (int64_t{1} << 31) - 16;

constexpr Compression kCompressions[] = {
    {1, "uncompressed", Codec::none},
    {2, "CCITT", Codec::fax},
    {3, "CCITT group 3", Codec::fax},
    {4, "CCITT group 4", Codec::fax},
    {5, "LZW", Codec::bytes, true},
    {6, "old-style JPEG", Codec::old_jpeg},
    {7, "JPEG", Codec::jpeg},
    {8, "Deflate", Codec::bytes, true},
    {32771, "word-aligned CCITT", Codec::fax},
    {32773, "PackBits", Codec::bytes},
    {32809, "ThunderScan", Codec::unsupported},
    {32946, "Deflate", Codec::bytes, true},
    {33003, "JPEG 2000", Codec::unsupported},
    {33005, "JPEG 2000", Codec::unsupported},
    {34676, "SGILog", Codec::unsupported},
    {34712, "JPEG 2000", Codec::unsupported},
    {34887, "LERC", Codec::unsupported},
    {34925, "LZMA", Codec::bytes, true},
    {50000, "Zstandard", Codec::bytes, true},
    {50001, "WebP", Codec::unsupported},
    {50002, "JPEG XL", Codec::unsupported},
};

enum Photometric : uint8_t {
  kMinIsWhite,
  kMinIsBlack,
  kRgb,
  kPalette,
  kInks = 5,
  kYCbCr,
  kLab = 8
};
enum ExtraSample : uint8_t { kUnspecified, kAssociatedAlpha, kUnassociatedAlpha };

template <class... Parts>
void supported(bool condition, const Parts&... what) {
  require(condition, what..., " is not supported");
}

Compression compression_numbered(int64_t number) {
  const auto* found = std::ranges::find(kCompressions, number, &Compression::number);
  supported(found != std::end(kCompressions), "compression number ", number);
  supported(found->codec != Codec::unsupported, found->name, " compression");
  return *found;
}

// Some writers give one value for all the samples.
int64_t of_sample(const Directory& directory, Tag tag, int64_t sample) {
  return sample < directory.count(tag) ? directory.at(tag, sample) : directory.first_or(tag, 1);
}

}  // namespace

Layout::Layout(Bytes file)
    : directory(file),
      compression(compression_numbered(directory.first_or(Tag::compression, 1))),
      width(directory.at(Tag::width, 0)),
      height(directory.at(Tag::height, 0)) {
  require(directory.first_or(Tag::subfile_type, 0) % 2 == 0 ||
              directory.count(Tag::sub_directories) == 0,
          "its first picture is only a thumbnail, as in a camera's raw file");
  check_image_size(height, width);
  orientation = static_cast<int>(std::min<int64_t>(directory.first_or(Tag::orientation, 1), 9));
  read_samples();
  read_colours();
  read_segments();
}

void Layout::read_samples() {
  const int64_t usual =
      compression.codec == Codec::old_jpeg ? directory.count(Tag::bits_per_sample) : 1;
  const int64_t count = directory.first_or(Tag::samples_per_pixel, usual);
  supported(count >= 1 && count <= kMostSamples, "a pixel of ", count, " samples");
  for (int64_t sample = 0; sample < count; ++sample) {
    const int64_t depth = of_sample(directory, Tag::bits_per_sample, sample);
    const int64_t format = of_sample(directory, Tag::sample_format, sample);
    const bool is_unsigned = format == 1 || format == 4;  // 4 is "undefined"
    require(is_unsigned && depth <= 16,
            "signed, 32-bit and floating-point pixels have no fixed range");
    require(depth > 0, "its samples have no bits");
    bits.push_back(static_cast<int>(depth));
  }
  planar = count > 1 && compression.codec != Codec::old_jpeg &&
           directory.first_or(Tag::planar_configuration, 1) == 2;
  const auto all_have = [&](int depth) { return std::ranges::count(bits, depth) == count; };
  supported(compression.codec != Codec::fax || (all_have(1) && samples_per_plane() == 1),
            "CCITT compression of more than one bit");
  supported(!holds_jpeg() || all_have(8), "JPEG compression of other than 8 bits");

  const int64_t predictor = compression.takes_predictor ? directory.first_or(Tag::predictor, 1) : 1;
  differenced = predictor == 2;
  supported(predictor < 2 || (differenced && (all_have(8) || all_have(16))), "predictor ",
            predictor, " with ", bits[0], "-bit samples");
  bits_reversed = !holds_jpeg() && directory.first_or(Tag::fill_order, 1) == 2;
}

void Layout::read_colours() {
  // The field is required, but some writers leave it out.
  const int64_t usual = bits.size() >= 3                  ? kRgb
                        : compression.codec == Codec::fax ? kMinIsWhite
                                                          : kMinIsBlack;
  int64_t photometric = directory.first_or(Tag::photometric, usual);
  if (compression.codec == Codec::old_jpeg && photometric == kRgb) photometric = kYCbCr;
  if (photometric == kYCbCr && bits.size() == 1) photometric = kMinIsBlack;
  switch (photometric) {
    case kMinIsWhite:
      encoding.space = ColourSpace::darkness;
      break;
    case kMinIsBlack:
      break;
    case kRgb:
      encoding.space = ColourSpace::rgb;
      break;
    case kPalette:
      read_palette();
      break;
    case kInks:
      supported(directory.first_or(Tag::ink_set, 1) == 1, "a set of inks other than CMYK");
      encoding.space = ColourSpace::cmyk;
      break;
    case kYCbCr:
      read_ycbcr();
      break;
    case kLab:
      supported(bits[0] == 8 || bits[0] == 16, bits[0], "-bit Lab");
      encoding.space = ColourSpace::lab;
      encoding.deep = bits[0] == 16;
      break;
    default:
      supported(false, "photometric interpretation ", photometric);
  }
  const int colours = palette.empty() ? encoding.colours() : 1;
  require(std::ssize(bits) >= colours, "its pixels have ", bits.size(),
          " samples, but their colours need ", colours);
  used.resize(colours);
  std::iota(used.begin(), used.end(), 0);
  read_alpha(colours);
}

void Layout::read_palette() {
  encoding.space = ColourSpace::rgb;
  const int64_t stored_colours = directory.count(Tag::colour_map) / 3;
  const int64_t colours = int64_t{1} << bits[0];
  require(stored_colours > 0, "its palette is missing");
  palette.resize(3 * colours);
  for (int64_t channel = 0; channel < 3; ++channel) {
    for (int64_t index = 0; index < std::min(colours, stored_colours); ++index)
      palette[channel * colours + index] =
          directory.at(Tag::colour_map, channel * stored_colours + index);
  }
  // Some writers store bytes, which viewers recognise in the same way.
  if (std::ranges::max(palette) < 256) {
    for (uint16_t& level : palette) level = widened(level, 8);
  }
}

void Layout::read_ycbcr() {
  if (holds_jpeg() && !planar) {  // whose decoder converts it
    encoding.space = ColourSpace::rgb;
    jpeg_is_ycbcr = true;
    return;
  }
  supported(std::ranges::count(bits, 8) == std::ssize(bits), "YCbCr of other than 8 bits");
  encoding.space = ColourSpace::ycbcr;
  const auto read = [&](Tag tag, std::span<double> numbers) {
    for (int at = 0; directory.count(tag) > 0 && at < std::ssize(numbers); ++at)
      numbers[at] = directory.fraction_at(tag, at);
  };
  read(Tag::ycbcr_coefficients, encoding.luma);
  read(Tag::reference_black_white, encoding.ranges);
  const auto side = [&](int axis) {
    const int64_t length = directory.count(Tag::ycbcr_subsampling) > 0
                               ? directory.at(Tag::ycbcr_subsampling, axis)
                               : 2;
    supported(length == 1 || length == 2 || length == 4, "chroma subsampling by ", length);
    return static_cast<int>(length);
  };
  block_width = side(0);
  block_height = side(1);
  supported(!subsampled() || (!planar && !differenced && bits.size() == 3),
            "subsampled YCbCr with planes, a predictor or extra samples");
}

void Layout::read_alpha(int colours) {
  const int64_t extras = std::ssize(bits) - colours;
  const int64_t described = std::min(directory.count(Tag::extra_samples), extras);
  for (int extra = 0; extra < extras; ++extra) {
    // A lone extra sample that nothing describes is alpha in practice.
    const int64_t usual = extras == 1 ? kUnassociatedAlpha : kUnspecified;
    const int64_t kind = extra < described ? directory.at(Tag::extra_samples, extra) : usual;
    if (kind == kUnspecified) continue;
    used.push_back(colours + extra);
    encoding.has_alpha = true;
    encoding.premultiplied = kind == kAssociatedAlpha && palette.empty();
    supported(!encoding.premultiplied ||
                  (encoding.space != ColourSpace::lab && encoding.space != ColourSpace::ycbcr),
              "associated alpha in Lab or YCbCr");
    return;
  }
}

void Layout::read_segments() {
  // An old-style JPEG is one stream, whatever the fields say of its strips.
  const bool whole = compression.codec == Codec::old_jpeg;
  tiled = !whole && directory.count(Tag::tile_width) > 0;
  const int64_t rows = whole ? 0 : directory.first_or(Tag::rows_per_strip, 0);
  segment_width = tiled ? directory.at(Tag::tile_width, 0) : width;
  segment_height = tiled       ? directory.at(Tag::tile_height, 0)
                   : rows == 0 ? height
                               : std::min(rows, height);
  require(std::min(segment_width, segment_height) > 0 &&
              std::max(segment_width, segment_height) <= kLongestTile,
          "a tile's sides must be from 1 to ", kLongestTile, " pixels");
  supported(segment_height % block_height == 0 || segment_height >= height,
            "a strip that splits blocks of subsampled YCbCr");
  int64_t left = kMostUnpackedBytes;
  for (const int plane : planes()) {
    require(rows_per_plane() <= left / row_bytes(plane),
            "its samples unpack to more than the limit of 2 GiB");
    left -= rows_per_plane() * row_bytes(plane);
  }
}

int64_t Layout::row_bytes(int plane) const {
  if (subsampled()) return divide_up(segment_width, block_width) * (block_width * block_height + 2);
  return divide_up(segment_width * (planar ? bits[plane] : std::reduce(bits.begin(), bits.end())),
                   8);
}

int64_t Layout::rows_of(int64_t segment) const {
  const int64_t rows =
      tiled ? segment_height : std::min(segment_height, height - segment * segment_height);
  return divide_up(rows, block_height);
}

int64_t Layout::rows_per_plane() const {
  const int64_t last = segments_per_plane() - 1;
  return last * rows_of(0) + rows_of(last);
}

Bytes Layout::stored(int plane, int64_t segment) const {
  // Some writers list tiles in the fields for strips.
  const bool as_tiles = directory.count(Tag::tile_offsets) > 0;
  const Tag lengths = as_tiles ? Tag::tile_byte_counts : Tag::strip_byte_counts;
  const int64_t position = plane * segments_per_plane() + segment;
  const int64_t offset = directory.at(as_tiles ? Tag::tile_offsets : Tag::strip_offsets, position);
  require(offset > 0, "a part of its picture is missing");
  if (compression.codec == Codec::none)
    return directory.slice(offset, rows_of(segment) * row_bytes(plane));
  const int64_t length = directory.count(lengths) > 0 ? directory.at(lengths, position) : 0;
  require(length > 0 || segments_per_plane() == 1, "a part of its picture is missing");
  return directory.slice(offset, length > 0 ? length : directory.file_size() - offset);
}

}  // namespace ndb::tiff
