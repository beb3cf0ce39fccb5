// What a TIFF's samples mean, and where they lie.
#pragma once

#include <vector>

#include "images/colours.h"
#include "images/tiff_directory.h"

namespace ndb::tiff {

// What a compression gives back, which settles the form in which it is handed to a library.
enum class Codec : uint8_t { none, bytes, fax, jpeg, old_jpeg, unsupported };

struct Compression {
  int64_t number;
  const char* name;
  Codec codec;
  bool takes_predictor = false;
};

// A segment is a strip or a tile. A plane holds every sample of its pixels, or else just one.
// Making a layout refuses a form that is not supported, by name.
struct Layout {
  explicit Layout(Bytes file);

  int64_t across() const { return divide_up(width, segment_width); }
  int64_t segments_per_plane() const { return across() * divide_up(height, segment_height); }
  // Those that hold the samples that are used.
  std::vector<int> planes() const { return planar ? used : std::vector{0}; }
  int samples_per_plane() const { return planar ? 1 : static_cast<int>(bits.size()); }
  bool subsampled() const { return block_width * block_height > 1; }
  bool holds_jpeg() const {
    return compression.codec == Codec::jpeg || compression.codec == Codec::old_jpeg;
  }

  // A row of subsampled YCbCr is one of blocks.
  int64_t row_bytes(int plane) const;
  int64_t rows_of(int64_t segment) const;
  int64_t rows_per_plane() const;
  // As the file has them.
  Bytes stored(int plane, int64_t segment) const;

  Directory directory;
  Compression compression;
  int64_t width;
  int64_t height;
  int orientation = 1;

  std::vector<int> bits;  // of each sample of a pixel
  std::vector<int> used;  // the samples that hold the colour, and then any alpha
  Encoding encoding{ColourSpace::grey};
  std::vector<uint16_t> palette;  // all the reds, then the greens and the blues
  bool jpeg_is_ycbcr = false;
  int block_width = 1;  // of the pixels that share their chroma
  int block_height = 1;

  bool planar = false;
  bool tiled = false;
  int64_t segment_width = 0;
  int64_t segment_height = 0;
  bool differenced = false;    // each sample is stored less the one to its left
  bool bits_reversed = false;  // in each stored byte

 private:
  void read_samples();
  void read_colours();
  void read_palette();
  void read_ycbcr();
  void read_alpha(int colours);
  void read_segments();
};

}  // namespace ndb::tiff
