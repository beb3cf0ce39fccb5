#include "files/npy.h"

#include "core/words.h"
#include "files/encoding.h"
#include "ops/eager.h"

namespace ndb {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The header is a Python dict literal with three known keys.
class Header {
 public:
  explicit Header(std::string_view text) : rest_(text) {
    expect("{");
    int seen = 0;
    for (; !accept("}"); accept(","), ++seen) {
      const std::string_view key = read_string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) fail(NDB_INVALID_TYPE, "structured arrays are not supported");
        encoding = read_string();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!fortran_order) expect("False");
      } else {
        check(key == "shape" && shape.empty());
        read_shape();
      }
    }
    check(seen == 3);
  }

  std::string_view encoding;
  bool fortran_order = false;
  Dims shape;

 private:
  static void check(bool valid) { require(valid, "the .npy header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) { check(accept(token)); }

  std::string_view read_until(std::string_view stops) {
    const size_t length = rest_.find_first_of(stops);
    check(length != rest_.npos);
    const std::string_view piece = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return piece;
  }

  std::string_view read_string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = read_until(quote);
    expect(quote);
    return text;
  }

  void read_shape() {
    expect("(");
    for (; !accept(")"); accept(",")) {
      const std::optional<int64_t> length = parse_number<int64_t>(read_until("L, )"));
      check(length.has_value());
      shape.push_back(length.value_or(0));
      accept("L");  // as Python 2 wrote long integers
    }
  }

  std::string_view rest_;
};

}  // namespace

Array read_npy(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  require(text.starts_with(kMagic), "this is not a .npy file");
  require(text.size() >= 12, "the .npy file ends within its header");
  const int version = static_cast<unsigned char>(text[6]);
  require(version >= 1 && version <= 3, ".npy version ", version, " is not supported");
  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &text[8], start - 8);
  require(length <= text.size() - start, "the .npy file ends within its header");

  Header header(text.substr(start, length));
  if (header.fortran_order) std::ranges::reverse(header.shape);
  Array array = decode_array(header.encoding, header.shape, file.subspan(start + length));
  if (!header.fortran_order) return array;
  std::ranges::reverse(array.shape);
  std::ranges::reverse(array.strides);
  return copy_of(array, array.dtype);
}

std::string npy_header(const Type& type) {
  constexpr int64_t kPrefix = 10;
  std::string dict = join("{'descr': '", encoding_of(type.dtype),
                          "', 'fortran_order': False, 'shape': ", type.shape, ", }");
  dict.resize(round_up(kPrefix + std::ssize(dict) + 1, 64) - kPrefix, ' ');
  dict.back() = '\n';
  const std::string sizes{1, 0, static_cast<char>(dict.size() & 0xFFU),
                          static_cast<char>(dict.size() >> 8U)};
  return join(kMagic, sizes, dict);
}

}  // namespace ndb
