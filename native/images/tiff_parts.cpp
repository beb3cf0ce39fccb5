#include "images/tiff_parts.h"

#include <array>

#include "ops/eager.h"

namespace ndb::tiff {
namespace {

using File = std::vector<uint8_t>;

constexpr int64_t kMostParts = 1 << 16;
constexpr std::array<uint8_t, 2> kJpegStart{0xFF, 0xD8};
constexpr std::array<uint8_t, 2> kJpegEnd{0xFF, 0xD9};

void append(File& file, Bytes bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); }

void append(File& file, int64_t number, int bytes) {
  for (int at = 0; at < bytes; ++at) file.push_back(static_cast<uint8_t>(number >> 8 * at));
}

// Segments may share their bytes, so a small file could ask for any amount of copying.
void check_stored_bytes(const Layout& layout) {
  constexpr int64_t kSlack = 64 << 20;
  constexpr int64_t kLongestFile = (int64_t{1} << 31) - kSlack;
  int64_t left = std::min(layout.directory.file_size() + kSlack, kLongestFile);
  const int64_t tables =
      layout.holds_jpeg() ? std::ssize(layout.directory.bytes(Tag::jpeg_tables)) : 0;
  for (const int plane : layout.planes()) {
    for (int64_t segment = 0; segment < layout.segments_per_plane(); ++segment) {
      left -= std::ssize(layout.stored(plane, segment)) + tables + 8;
      require(left >= 0, "its strips or tiles claim more bytes than it has, or than 2 GiB");
    }
  }
}

// One pixel for each byte of the plane, or for each bit of a fax. Tiles become strips.
File grey_tiff(const Layout& layout, int plane) {
  constexpr int kShort = 3;
  constexpr int kLong = 4;
  constexpr int64_t kHeaderBytes = 8;
  const int64_t strips = layout.segments_per_plane();
  const bool fax = layout.compression.codec == Codec::fax;
  File data;
  File offsets;
  File lengths;
  for (int64_t segment = 0; segment < strips; ++segment) {
    const Bytes stored = layout.stored(plane, segment);
    append(offsets, kHeaderBytes + std::ssize(data), 4);
    append(lengths, std::ssize(stored), 4);
    append(data, stored);
  }
  if (layout.bits_reversed) std::ranges::transform(data, data.begin(), reversed);

  const int64_t lists = kHeaderBytes + round_up(std::ssize(data), 2);
  struct Field {
    Tag tag;
    int type;
    int64_t value;
    int64_t count = 1;
  };
  std::vector<Field> fields{
      {Tag::width, kLong, fax ? layout.segment_width : layout.row_bytes(plane)},
      {Tag::height, kLong, layout.rows_per_plane()},
      {Tag::bits_per_sample, kShort, fax ? 1 : 8},
      {Tag::compression, kShort, layout.compression.number},
      {Tag::photometric, kShort, 1},
      {Tag::strip_offsets, kLong, strips == 1 ? kHeaderBytes : lists, strips},
      {Tag::rows_per_strip, kLong, layout.rows_of(0)},
      {Tag::strip_byte_counts, kLong, strips == 1 ? std::ssize(data) : lists + 4 * strips, strips},
  };
  for (const Tag options : {Tag::t4_options, Tag::t6_options}) {
    if (fax && layout.directory.count(options) > 0)
      fields.push_back({options, kLong, layout.directory.at(options, 0)});
  }

  File file{'I', 'I', '*', 0};
  append(file, lists + 8 * strips, 4);
  append(file, data);
  file.resize(lists);
  append(file, offsets);
  append(file, lengths);
  append(file, std::ssize(fields), 2);
  for (const Field& field : fields) {
    append(file, static_cast<int>(field.tag), 2);
    append(file, field.type, 2);
    append(file, field.count, 4);
    append(file, field.value, 4);
  }
  append(file, 0, 4);
  return file;
}

bool starts_jpeg(Bytes bytes) {
  return bytes.size() >= 4 && std::ranges::equal(bytes.first(2), kJpegStart);
}

// The frame's header must agree with the fields, which alone have been held to the limits.
void check_frame(const Layout& layout, int64_t segment, Bytes jpeg) {
  const auto word = [&](size_t at) { return jpeg[at] << 8 | jpeg[at + 1]; };
  for (size_t at = 2; at + 10 <= jpeg.size() && jpeg[at] == 0xFF;) {
    const int marker = jpeg[at + 1];
    if (marker >> 4 != 0xC || marker == 0xC4 || marker == 0xCC) {
      at += marker == 0xFF ? 1 : 2 + word(at + 2);
      continue;
    }
    // A last strip may be as long as the others.
    if (word(at + 5) < layout.rows_of(segment) ||
        word(at + 5) > round_up(layout.segment_height, 16))
      break;
    if (word(at + 7) == layout.segment_width && jpeg[at + 9] == layout.samples_per_plane()) return;
    break;
  }
  fail(NDB_INVALID_VALUE, "its ", layout.compression.name,
       " data does not have the size that its fields give");
}

// The file's tables go before the segment. So does Adobe's marker, which says whether the decoder
// is to convert from YCbCr; it would otherwise guess.
File jpeg(const Layout& layout, int plane, int64_t segment) {
  const Bytes stored = layout.stored(plane, segment);
  const Bytes tables = layout.directory.bytes(Tag::jpeg_tables);
  require(starts_jpeg(stored), "its JPEG data is damaged");
  File file{0xFF, 0xD8, 0xFF, 0xEE, 0, 14, 'A', 'd', 'o', 'b', 'e', 0, 100, 0, 0, 0, 0};
  file.push_back(layout.jpeg_is_ycbcr ? 1 : 0);
  if (starts_jpeg(tables)) {
    const Bytes body = tables.subspan(2);
    append(file, {body.begin(),
                  std::find_end(body.begin(), body.end(), kJpegEnd.begin(), kJpegEnd.end())});
  }
  append(file, stored.subspan(2));
  append(file, kJpegEnd);
  check_frame(layout, segment, file);
  return file;
}

// Only the forms that hold one stream, or its header apart from a single strip. Others keep their
// tables in fields, or leave out the markers between strips.
File old_jpeg(const Layout& layout) {
  const Directory& directory = layout.directory;
  const int64_t start = directory.first_or(Tag::old_jpeg_offset, 0);
  const int64_t length = directory.first_or(Tag::old_jpeg_length, 0);
  const int64_t strips = directory.count(Tag::strip_offsets);
  const int64_t last = strips > 0 ? directory.at(Tag::strip_offsets, strips - 1) : start;
  const bool enclosed = last >= start && (last < start + length || (length == 0 && strips <= 1));
  File file;
  if (strips == 1 && starts_jpeg(layout.stored(0, 0))) {
    append(file, layout.stored(0, 0));
  } else if (start > 0 && enclosed) {
    append(file, directory.slice(start, directory.file_size() - start));
  } else if (start > 0 && strips == 1) {
    append(file, directory.slice(start, length));
    append(file, layout.stored(0, 0));
  }
  require(starts_jpeg(file), "this form of old-style JPEG compression is not supported");
  // A lone strip has been found whole, so it may lack the marker that shows it.
  if (strips == 1) append(file, kJpegEnd);
  check_frame(layout, 0, file);
  return file;
}

Array as_array(const File& file) {
  Array array = new_array({DType::uint8, {std::ssize(file)}});
  std::ranges::copy(file, array.as<uint8_t>());
  return array;
}

}  // namespace

int64_t part_count(const Layout& layout) {
  if (layout.compression.codec == Codec::none) return 0;
  const int64_t count =
      std::ssize(layout.planes()) * (layout.holds_jpeg() ? layout.segments_per_plane() : 1);
  require(count <= kMostParts, "it has more JPEG strips or tiles than the limit of ", kMostParts);
  return count;
}

std::vector<Array> parts_of(const Layout& layout) {
  if (part_count(layout) == 0) return {};
  if (layout.compression.codec == Codec::old_jpeg) return {as_array(old_jpeg(layout))};
  check_stored_bytes(layout);
  std::vector<Array> parts;
  for (const int plane : layout.planes()) {
    if (!layout.holds_jpeg()) parts.push_back(as_array(grey_tiff(layout, plane)));
    for (int64_t segment = 0; layout.holds_jpeg() && segment < layout.segments_per_plane();
         ++segment)
      parts.push_back(as_array(jpeg(layout, plane, segment)));
  }
  return parts;
}

}  // namespace ndb::tiff
