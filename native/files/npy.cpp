#include "files/npy.h"

#include "core/words.h"
#include "files/encoding.h"
#include "ops/eager.h"

namespace ndb {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// Only structured arrays, which are refused anyway, have headers anywhere near this long.
constexpr int64_t kLongestHeader = int64_t{1} << 20;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The magic, the version and the header's length, which took two bytes in version 1.
size_t prefix_bytes(std::string_view text) { return text[6] == 1 ? 10 : 12; }

// The header is a Python dict literal with three known keys.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyLayout parse() {
    NpyLayout layout;
    Words missing{"descr", "fortran_order", "shape"};
    expect("{");
    for (; !accept("}"); accept(",")) {
      const std::string_view key = read_string();
      check(std::erase(missing, key) == 1);
      expect(":");
      if (key == "descr") {
        layout.encoding = read_encoding();
      } else if (key == "shape") {
        layout.shape = read_shape();
      } else {
        layout.fortran_order = accept("True");
        if (!layout.fortran_order) expect("False");
      }
    }
    check(missing.empty() && rest_.find_first_not_of(kBlanks) == rest_.npos);
    return layout;
  }

 private:
  static constexpr std::string_view kBlanks = " \t\r\n";

  static void check(bool valid) { require(valid, "the .npy header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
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

  std::string_view read_encoding() {
    if (accept("[('bfloat16', '<u2')]")) return "<bf2";  // as MXNet 2 writes it
    if (accept("[")) fail(NDB_INVALID_TYPE, "structured arrays are not supported");
    return read_string();
  }

  Dims read_shape() {
    Dims shape;
    expect("(");
    for (; !accept(")"); accept(",")) {
      const std::optional<int64_t> length = parse_number<int64_t>(read_until("L, )"));
      check(length.has_value());
      shape.push_back(length.value_or(0));
      accept("L");  // as Python 2 wrote long integers
    }
    return shape;
  }

  std::string_view rest_;
};

}  // namespace

int64_t npy_header_bytes(std::span<const std::byte> start, int64_t file_bytes) {
  const std::string_view text = as_text(start);
  require(text.starts_with(kMagic), "this is not a .npy file");
  require(text.size() >= NDB_NPY_PREFIX_BYTES, "the .npy file is cut short within its header");
  const int version = static_cast<unsigned char>(text[6]);
  require(version >= 1 && version <= 3, ".npy version ", version, " is not supported");
  uint32_t length = 0;
  std::memcpy(&length, &text[8], prefix_bytes(text) - 8);
  const auto bytes = static_cast<int64_t>(prefix_bytes(text) + length);
  require(bytes <= file_bytes, "the .npy file is cut short within its header");
  require(bytes > NDB_NPY_PREFIX_BYTES && bytes <= kLongestHeader, "the .npy header is damaged");
  return bytes;
}

NpyLayout npy_layout(std::span<const std::byte> start, int64_t file_bytes) {
  const int64_t header_bytes = npy_header_bytes(start, file_bytes);
  const std::string_view header = as_text(start).substr(0, header_bytes);
  NpyLayout layout = HeaderParser(header.substr(prefix_bytes(header))).parse();
  const int64_t needed = stored_bytes(layout.encoding, layout.shape);
  const int64_t present = file_bytes - header_bytes;
  require(present >= needed, "the .npy file is cut short: shape ", layout.shape, " needs ", needed,
          " bytes, but there are ", present);
  require(present == needed, "the .npy file has ", present - needed,
          " more bytes after its array; it is damaged, or holds several arrays in a row");
  return layout;
}

Array read_npy(std::span<const std::byte> file) {
  const int64_t size = std::ssize(file);
  NpyLayout layout = npy_layout(file, size);
  if (layout.fortran_order) std::ranges::reverse(layout.shape);
  Array array =
      decode_array(layout.encoding, layout.shape, file.subspan(npy_header_bytes(file, size)));
  if (!layout.fortran_order) return array;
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
