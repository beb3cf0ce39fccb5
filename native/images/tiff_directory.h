// The fields that describe the first picture of a TIFF or BigTIFF file.
#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace ndb::tiff {

using Bytes = std::span<const uint8_t>;

enum class Tag : uint16_t {
  subfile_type = 254,
  width = 256,
  height = 257,
  bits_per_sample = 258,
  compression = 259,
  photometric = 262,
  fill_order = 266,
  strip_offsets = 273,
  orientation = 274,
  samples_per_pixel = 277,
  rows_per_strip = 278,
  strip_byte_counts = 279,
  planar_configuration = 284,
  t4_options = 292,
  t6_options = 293,
  predictor = 317,
  colour_map = 320,
  tile_width = 322,
  tile_height = 323,
  tile_offsets = 324,
  tile_byte_counts = 325,
  sub_directories = 330,
  ink_set = 332,
  extra_samples = 338,
  sample_format = 339,
  jpeg_tables = 347,
  old_jpeg_offset = 513,
  old_jpeg_length = 514,
  ycbcr_coefficients = 529,
  ycbcr_subsampling = 530,
  reference_black_white = 532,
};

// Every read is checked against the file's end, and a field only when it is read.
class Directory {
 public:
  explicit Directory(Bytes file);

  bool big_endian() const { return big_endian_; }
  int64_t file_size() const { return std::ssize(file_); }
  Bytes slice(int64_t offset, int64_t length) const;

  // 0 for a field that is absent.
  int64_t count(Tag tag) const;
  // Never negative.
  int64_t at(Tag tag, int64_t position) const;
  int64_t first_or(Tag tag, int64_t absent) const { return count(tag) > 0 ? at(tag, 0) : absent; }
  double fraction_at(Tag tag, int64_t position) const;
  Bytes bytes(Tag tag) const;

 private:
  struct Field {
    int64_t type;
    int64_t count;
    int64_t slot;  // where the values lie if they fit there, or else their offset
  };

  int64_t number(Bytes bytes) const;
  int64_t number(int64_t offset, int length) const { return number(slice(offset, length)); }
  Bytes value(Tag tag, int64_t position) const;

  Bytes file_;
  bool big_endian_ = false;
  int offset_bytes_ = 4;
  std::map<Tag, Field> fields_;
};

}  // namespace ndb::tiff
