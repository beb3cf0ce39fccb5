#include "core/words.h"

#include <algorithm>

namespace ndb {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

Words split(std::string_view text, char separator) {
  constexpr size_t kMostPieces = size_t{1} << 20;
  Words pieces;
  for_each_piece(text, separator, [&](std::string_view piece) {
    require(pieces.size() < kMostPieces, "a line or list has at most ", kMostPieces, " items");
    pieces.push_back(piece);
  });
  return pieces;
}

std::string quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  // UTF-8's form of the second set of control characters, which terminals obey too.
  for (size_t at = 1; at < shown.size(); ++at) {
    if (shown[at - 1] == '\xC2' && (shown[at] & 0xE0) == 0x80) shown.replace(at - 1, 2, "?");
  }
  return join("'", shown, text.size() > kLongest ? "...'" : "'");
}

std::string unescaped(std::string_view word) {
  std::string text;
  for (size_t at = 0; at < word.size(); ++at) {
    auto byte = static_cast<unsigned char>(word[at]);
    if (byte == '%') {
      const char* digits = word.data() + at + 1;
      const bool whole =
          at + 2 < word.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      if (!whole) fail(NDB_INVALID_VALUE, quoted(word), " has a broken escape");
      at += 2;
    }
    if (byte == 0) fail(NDB_INVALID_VALUE, quoted(word), " holds a NUL character");
    text += static_cast<char>(byte);
  }
  return text;
}

std::string plain_name(std::string_view word) {
  if (!std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~' && c != '='; }))
    fail(NDB_INVALID_VALUE, quoted(word), " is not a name: use visible ASCII characters but '='");
  return std::string(word);
}

void read_lines(std::string_view text, std::string_view source,
                const std::function<void(const Words&)>& read) {
  for (int64_t number = 1; !text.empty(); ++number) {
    try {
      const Words words = split(take_until(text, '\n'), ' ');
      if (!words.empty()) read(words);
    } catch (const Error& error) {
      fail(error.status(), source, ", line ", number, ": ", error.what());
    }
  }
}

}  // namespace ndb
