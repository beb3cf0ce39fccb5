#include "images/tiff_directory.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "images/formats.h"

namespace ndb::tiff {
namespace {

constexpr int kBigTiff = 43;
constexpr int kRational = 5;
// By a field's type. 0 is for those that no field of ours can have.
constexpr std::array kValueBytes{0, 1, 0, 2, 4, 8, 1, 1, 2, 4, 0, 0, 0, 4, 0, 0, 8, 8, 8};
// Larger numbers are read as this, which no check accepts and no sum of two overflows.
constexpr uint64_t kLargest = uint64_t{1} << 56;

}  // namespace

Directory::Directory(Bytes file) : file_(file) {
  const std::string_view start(reinterpret_cast<const char*>(file.data()), file.size());
  require(std::string_view(image_format(start)) == "TIFF", "it is not a TIFF file");
  big_endian_ = file[0] == 'M';
  const bool big = number(2, 2) == kBigTiff;
  offset_bytes_ = big ? 8 : 4;
  const int count_bytes = big ? 8 : 2;
  int64_t entry = number(offset_bytes_, offset_bytes_);
  const int64_t entries = number(entry, count_bytes);
  entry += count_bytes;
  for (int64_t done = 0; done < entries; ++done, entry += 4 + 2 * offset_bytes_) {
    const Field field{number(entry + 2, 2), number(entry + 4, offset_bytes_),
                      entry + 4 + offset_bytes_};
    fields_.emplace(static_cast<Tag>(number(entry, 2)), field);
  }
}

Bytes Directory::slice(int64_t offset, int64_t length) const {
  require(length >= 0 && offset <= file_size() - length, "the file is cut short");
  return file_.subspan(offset, length);
}

int64_t Directory::number(Bytes bytes) const {
  uint64_t total = 0;
  for (size_t at = 0; at < bytes.size(); ++at)
    total = total << 8 | bytes[big_endian_ ? at : bytes.size() - 1 - at];
  return static_cast<int64_t>(std::min(total, kLargest));
}

int64_t Directory::count(Tag tag) const {
  const auto found = fields_.find(tag);
  return found == fields_.end() ? 0 : found->second.count;
}

Bytes Directory::bytes(Tag tag) const {
  if (count(tag) == 0) return {};
  const auto [type, values, slot] = fields_.at(tag);
  require(type < std::ssize(kValueBytes) && kValueBytes[type] > 0, "its field ",
          static_cast<int>(tag), " has the wrong type");
  const int64_t length = values * kValueBytes[type];
  return slice(length <= offset_bytes_ ? slot : number(slot, offset_bytes_), length);
}

Bytes Directory::value(Tag tag, int64_t position) const {
  require(position < count(tag), "its field ", static_cast<int>(tag), " is missing or too short");
  const Bytes all = bytes(tag);
  const size_t length = all.size() / count(tag);
  return all.subspan(position * length, length);
}

int64_t Directory::at(Tag tag, int64_t position) const { return number(value(tag, position)); }

double Directory::fraction_at(Tag tag, int64_t position) const {
  const Bytes both = value(tag, position);
  if (fields_.at(tag).type != kRational) return static_cast<double>(number(both));
  const int64_t below = number(both.last(4));
  return below == 0 ? 0 : static_cast<double>(number(both.first(4))) / static_cast<double>(below);
}

}  // namespace ndb::tiff
