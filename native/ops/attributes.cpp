#include "ops/attributes.h"

#include "core/words.h"

namespace ndb {
namespace {

constexpr size_t kMost = 16;

[[noreturn]] void refuse_name(std::string_view name) {
  fail(NDB_INVALID_VALUE, "unknown attribute ", quoted(name));
}

}  // namespace

Dims parse_dims(std::string_view text) {
  Dims dims;
  for_each_piece(text, ',', [&](auto word) { dims.push_back(number_in<int64_t>(word)); });
  return dims;
}

constinit const Attributes kNoAttributes;

Attributes& Attributes::operator=(const Attributes& other) {
  owned_ = std::vector(other.entries_.begin(), other.entries_.end());
  entries_ = owned_;
  bodies = other.bodies;
  return *this;
}

void Attributes::add(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == word.npos) fail(NDB_INVALID_VALUE, "expected name=value, got ", quoted(word));
  const std::string_view value = word.substr(equals + 1);
  const std::optional<DType> dtype = dtype_named(value);
  set(word.substr(0, equals), dtype ? Dims{index_of(*dtype)} : parse_dims(value));
}

void Attributes::set(std::string_view name, const Dims& values) {
  if (name.size() > AttributeName::kLongest || name.find('\0') != name.npos) refuse_name(name);
  if (has(name)) fail(NDB_INVALID_VALUE, "attribute ", quoted(name), " is given twice");
  require(owned_.size() < kMost, "too many attributes");
  owned_.emplace_back(name, values);
  entries_ = owned_;
}

void Attributes::check_name(AttributeName name, std::string_view allowed) {
  bool known = false;
  for_each_piece(allowed, ' ', [&](auto each) { known = known || each == name.text(); });
  if (!known) refuse_name(name.text());
}

const Dims& Attributes::list(AttributeName name, int length, int64_t least, int64_t most) const {
  const Dims& values = list(name);
  require(values.size() == length, name.text(), " needs ", length, " values, got ", values);
  for (const int64_t value : values) {
    require(value >= least && value <= most, name.text(), " must be from ", least, " to ", most,
            ", got ", value);
  }
  return values;
}

}  // namespace ndb
