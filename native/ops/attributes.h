// An op's settings: named lists of integers. Floats are operands, so they never travel as text.
#pragma once

#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"

namespace ndb {

struct Graph;

// A name held in two words, so that finding an attribute compares no text.
class AttributeName {
 public:
  static constexpr size_t kLongest = 15;

  // NOLINTBEGIN(google-explicit-constructor): it stands for its text
  AttributeName(std::string_view text) {
    std::memcpy(words_.data(), text.data(), std::min(text.size(), kLongest));
  }
  // A literal's words are worked out by the compiler.
  template <size_t kSize>
  [[gnu::always_inline]] AttributeName(const char (&text)[kSize]) {
    static_assert(kSize <= kLongest + 1 && std::endian::native == std::endian::little);
    const auto place = [&]<size_t... kAt>(std::index_sequence<kAt...>) {
      ((words_[kAt / 8] |= uint64_t{static_cast<uint8_t>(text[kAt])} << kAt % 8 * 8), ...);
    };
    place(std::make_index_sequence<kSize>());
  }
  // NOLINTEND(google-explicit-constructor)

  const char* text() const { return reinterpret_cast<const char*>(words_.data()); }
  bool operator==(const AttributeName& other) const {
    return words_[0] == other.words_[0] && words_[1] == other.words_[1];
  }

 private:
  std::array<uint64_t, 2> words_{};
};

struct Attribute {
  Attribute(AttributeName name, const Dims& values) : name(name), values(values) {}
  Attribute(AttributeName name, int64_t value) : name(name), values{value} {}
  Attribute(AttributeName name, DType dtype) : Attribute(name, index_of(dtype)) {}

  AttributeName name;
  Dims values;
};

class Attributes {
 public:
  constexpr Attributes() = default;
  // For an argument, as in {{"axis", 1}}. It allocates nothing, and lives as long as the braces.
  Attributes(std::initializer_list<Attribute> entries) : entries_(entries) {}
  explicit Attributes(std::span<const Attribute> entries) : entries_(entries) {}
  Attributes(const Attributes& other) { *this = other; }
  Attributes& operator=(const Attributes& other);
  Attributes(Attributes&&) = default;
  Attributes& operator=(Attributes&&) = default;
  constexpr ~Attributes() = default;

  // A word of a program, such as "axes=0,2" or "dtype=float32".
  void add(std::string_view word);
  void set(std::string_view name, const Dims& values);

  // Refuses any that was added or set and that `allowed`, names separated by spaces, lacks.
  void check_names(std::string_view allowed) const {
    for (const Attribute& entry : owned_) check_name(entry.name, allowed);
  }

  std::span<const Attribute> entries() const { return entries_; }
  bool has(AttributeName name) const { return find(name) != nullptr; }
  const Dims& list(AttributeName name) const {
    const Dims* values = find(name);
    if (values == nullptr) fail(NDB_INVALID_VALUE, "attribute '", name.text(), "' is missing");
    return *values;
  }
  // A list that must have `length` entries, each from `least` to `most`.
  const Dims& list(AttributeName name, int length, int64_t least, int64_t most) const;
  int64_t number(AttributeName name) const { return list(name, 1, INT64_MIN, INT64_MAX)[0]; }
  bool flag(AttributeName name) const { return has(name) && number(name) != 0; }
  DType dtype() const { return dtype_numbered(number("dtype")); }

  // The graphs that a loop or a branch runs. Only the engine can set them.
  std::vector<std::shared_ptr<const Graph>> bodies;

 private:
  static void check_name(AttributeName name, std::string_view allowed);

  const Dims* find(AttributeName name) const {
    for (const Attribute& entry : entries_) {
      if (entry.name == name) return &entry.values;
    }
    return nullptr;
  }

  std::span<const Attribute> entries_;
  std::vector<Attribute> owned_;
};

extern const Attributes kNoAttributes;

// Reads "1,3,224", or nothing for an empty list.
Dims parse_dims(std::string_view text);

}  // namespace ndb
