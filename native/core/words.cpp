#include "core/words.h"

#include <algorithm>

namespace ndb {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

}  // namespace

Words split(std::string_view text, char separator) {
  Words pieces;
  while (!text.empty()) {
    const std::string_view piece = take_until(text, separator);
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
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
      require(whole && byte != 0, quoted(word), " has a broken escape");
      at += 2;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

void read_lines(std::string_view text, std::string_view source,
                const std::function<void(const Words&)>& read) {
  for (int64_t number = 1; !text.empty(); ++number) {
    const Words words = split(take_until(text, '\n'), ' ');
    try {
      if (!words.empty()) read(words);
    } catch (const Error& error) {
      fail(error.status(), source, ", line ", number, ": ", error.what());
    }
  }
}

}  // namespace ndb
