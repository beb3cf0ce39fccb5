#include "images/formats.h"

#include <algorithm>

#include "ndbridge.h"

namespace ndb {
namespace {

using namespace std::string_view_literals;

struct Signature {
  const char* format;
  std::string_view bytes;
  size_t offset = 0;
};

// The first that matches counts.
constexpr Signature kSignatures[] = {
    {"JPEG", "\xFF\xD8\xFF"},
    {"Apple's CgBI", "CgBI", 12},
    {"PNG", "\x89PNG"},
    {"GIF", "GIF8"},
    {"BMP", "BM"},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"TIFF", "II+\0"sv},
    {"TIFF", "MM\0+"sv},
    {"WebP", "WEBP", 8},
    {"JPEG XL", "\xFF\x0A"},
    {"JPEG XL", "JXL \r\n", 4},
    {"JPEG 2000", "jP  \r\n", 4},
    {"JPEG 2000", "\xFF\x4F\xFF\x51"},
    {"JPEG XR", "II\xBC"},
    {"PDF", "%PDF"},
    {"PostScript", "%!PS"},
    {"PostScript", "\xC5\xD0\xD3\xC6"},
    {"Photoshop", "8BPS"},
    {"GIMP", "gimp xcf"},
    {"OpenEXR", "v/1\x01"},
    {"Radiance HDR", "#?RADIANCE"},
    {"Radiance HDR", "#?RGBE"},
    {"DICOM", "DICM", 128},
    {"FITS", "SIMPLE  ="},
    {"QOI", "qoif"},
    {"DDS", "DDS "},
    {"ICNS", "icns"},
    {"ICO", "\0\0\1\0"sv},
    {"Camera raw", "FUJIFILMCCD-RAW"},
    {"Camera raw", "IIRO"},
    {"Camera raw", "IIU\0"sv},
    {"Matroska video", "\x1A\x45\xDF\xA3"},
};

// Among the brands that a file of ISO's boxes lists first. AVIF files have HEIF's brands too.
constexpr Signature kBrands[] = {
    {"AVIF", "avif"}, {"AVIF", "avis"}, {"HEIC", "heic"}, {"HEIC", "heix"},
    {"HEIC", "hevc"}, {"HEIF", "mif1"}, {"HEIF", "msf1"}, {"Camera raw", "crx "},
};

bool holds(std::string_view start, std::string_view bytes, size_t offset) {
  return offset <= start.size() && start.substr(offset).starts_with(bytes);
}

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

}  // namespace

const char* image_format(std::string_view start) {
  start = start.substr(0, NDB_IMAGE_START_BYTES);
  for (const auto& [format, bytes, offset] : kSignatures) {
    if (holds(start, bytes, offset)) return format;
  }
  if (holds(start, "ftyp", 4)) {
    const std::string_view box = start.substr(0, static_cast<unsigned char>(start[3]));
    const auto* found = std::ranges::find_if(
        kBrands, [&](const Signature& brand) { return mentions(box, brand.bytes); });
    return found == std::end(kBrands) ? "MP4 video" : found->format;
  }
  if (start.size() > 2 && start[0] == 'P' && mentions("1234567", start.substr(1, 1)) &&
      mentions(" \t\r\n", start.substr(2, 1)))
    return "Netpbm";
  return mentions(start, "<svg") && !mentions(start, "<html") ? "SVG" : "";
}

}  // namespace ndb
