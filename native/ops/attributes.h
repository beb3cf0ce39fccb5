// An op's settings: named lists of integers, written "axes=0,2 dtype=float32". Floats are
// operands, so they never travel as text.
#pragma once

#include <string>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"

namespace ndb {

class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(std::string_view text);

  void add(std::string_view word);
  void set(std::string_view name, const Dims& values);

  // Refuses any that `allowed`, a list of names separated by spaces, lacks.
  void check_names(std::string_view allowed) const;

  const auto& entries() const { return entries_; }
  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Dims& list(std::string_view name) const;
  // A list that must have `length` entries, each from `least` to `most`.
  const Dims& list(std::string_view name, int length, int64_t least, int64_t most) const;
  int64_t number(std::string_view name) const;
  bool flag(std::string_view name) const { return has(name) && number(name) != 0; }
  DType dtype() const { return dtype_numbered(number("dtype")); }

 private:
  const Dims* find(std::string_view name) const;

  std::vector<std::pair<std::string, Dims>> entries_;
};

// Reads "1,3,224", or nothing for an empty list.
Dims parse_dims(std::string_view text);

}  // namespace ndb
