#include "functions/parameters.h"

#include <cmath>

#include "core/words.h"

namespace ndb::functions {
namespace {

constexpr int64_t kLargestInteger = int64_t{1} << 62;

[[noreturn]] void refuse(std::string_view wanted, const ndb_value& given) {
  constexpr std::array kKinds{"an array",   "a bool",  "an integer",  "an integer",
                              "an integer", "a float", "an array",    "text",
                              "a list",     "a slice", "an ellipsis", "None"};
  const bool is_known = given.kind >= 0 && given.kind < std::ssize(kKinds);
  fail(NDB_INVALID_TYPE, "expected ", wanted, ", got ",
       is_known ? kKinds[given.kind] : "a value of no known kind");
}

bool is_array(const ndb_value& given) {
  return given.kind == NDB_VALUE_ARRAY || given.kind == NDB_VALUE_TRACED;
}

// A value that is no list stands for a list of itself.
std::span<const ndb_value> items_of(const ndb_value& given) {
  return given.kind == NDB_VALUE_LIST ? span_of(given.items, given.count) : std::span(&given, 1);
}

int64_t exact_integer_of(const ndb_value& given) {
  if (given.kind == NDB_VALUE_SIGNED) return given.integer;
  const int64_t value = integer_of(given);
  require(std::abs(value) < kLargestInteger, "an integer is too large for a length or an axis");
  return value;
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

Index parse_index(std::string_view text) {
  using Kind = Index::Kind;
  if (text == "...") return {Kind::ellipsis, 0, 0, 0, nullptr};
  if (text == "None" || text == "newaxis") return {Kind::new_axis, 0, 0, 0, nullptr};
  require(!text.starts_with('['), "text cannot hold a list; pass a list of indices as an array");
  const auto colons = std::ranges::count(text, ':');
  std::array<std::optional<int64_t>, 3> parts;
  std::string_view rest = text;
  for (std::optional<int64_t>& part : parts) {
    const std::string_view word = trimmed(take_until(rest, ':'));
    part = parse_number<int64_t>(word);
    if (colons > 2 || (!part && (!word.empty() || text.empty())))
      fail(NDB_INVALID_VALUE, quoted(text), " is not an integer, a slice, None or ...");
  }
  if (colons == 0) return {Kind::position, parts[0].value_or(0), 0, 0, nullptr};
  const int64_t step = parts[2].value_or(1);
  return {Kind::slice, parts[0].value_or(step < 0 ? INT64_MAX : 0),
          parts[1].value_or(step < 0 ? INT64_MIN : INT64_MAX), step, nullptr};
}

}  // namespace

Key parse_key(std::string_view text) {
  Key key;
  for (text = trimmed(text); !text.empty();)
    key.push_back(parse_index(trimmed(take_until(text, ','))));
  return key;
}

Scalar scalar_of(const ndb_value& given) {
  switch (given.kind) {
    case NDB_VALUE_BOOL:
      return Scalar(given.integer != 0);
    case NDB_VALUE_SIGNED:
      return Scalar(given.integer);
    case NDB_VALUE_UNSIGNED:
      return Scalar(static_cast<uint64_t>(given.integer));
    case NDB_VALUE_HUGE:
      return Scalar(HugeInteger{given.real});
    case NDB_VALUE_REAL:
      return Scalar(given.real);
    default:
      refuse("an array or a number", given);
  }
}

ndb_value with_number(ndb_value value, const Scalar& number) {
  const DType dtype = number.dtype();
  if (is_float(dtype) || !number.fits(dtype)) {
    value.kind = is_float(dtype) ? NDB_VALUE_REAL : NDB_VALUE_HUGE;
    value.real = number.as<double>();
  } else if (dtype == DType::uint64) {
    value.kind = NDB_VALUE_UNSIGNED;
    value.integer = static_cast<int64_t>(number.as<uint64_t>());
  } else {
    value.kind = dtype == DType::boolean ? NDB_VALUE_BOOL : NDB_VALUE_SIGNED;
    value.integer = number.as<int64_t>();
  }
  return value;
}

Value Reader::value(const ndb_value& given) const {
  Value value;
  if (held_ != nullptr) {
    value = held_->at(given.count);
    value.flags |= given.flags;
    return value;
  }
  if (given.kind == NDB_VALUE_ARRAY) {
    value = required(given.array).array;
  } else if (given.kind == NDB_VALUE_TRACED) {
    require(recorder_ != nullptr, "a traced value needs a recorder");
    const Dims shape(span_of(given.integers, given.count));
    check_shape(shape);
    value = Array{{nullptr, dtype_numbered(given.dtype), shape, {}, device_numbered(given.device)},
                  nullptr};
    value.recorder = recorder_;
  } else {
    refuse("an array", given);
  }
  value.token = recorder_ != nullptr ? given.token : nullptr;
  const bool is_number = is_complex(value.dtype) && value.rank() == 0;
  value.flags = value.traced()
                    ? given.flags
                    : given.flags & (NDB_IS_LITERAL | (is_number ? NDB_IS_PLAIN_NUMBER : 0));
  return value;
}

const Value& Reader::made_array(const ndb_value& given) {
  const Argument argument = operand(given);
  if (!argument.is_number() && !argument.plain) return *argument.value;
  return made_.emplace_front(build::as_array(argument));
}

Argument Reader::operand(const ndb_value& given) {
  if (given.kind == NDB_VALUE_ARRAY && given.flags == 0 && recorder_ == nullptr)
    return required(given.array).array;
  if (is_array(given)) return made_.emplace_front(value(given));
  const Scalar number = scalar_of(given);
  if (given.dtype == NDB_NO_DTYPE) return number;
  return {number, dtype_numbered(given.dtype)};
}

Values Reader::arrays(const ndb_value& given) {
  Values values;
  values.reserve(items_of(given).size());
  for (const ndb_value& item : items_of(given)) values.push_back(array(item));
  return values;
}

Key Reader::key(const ndb_value& given) {
  using Kind = Index::Kind;
  if (given.kind == NDB_VALUE_TEXT) return parse_key(text_of(given));
  return [&] {
    Key key;
    for (const ndb_value& item : items_of(given)) {
      if (item.kind == NDB_VALUE_SIGNED) {
        key.push_back({Kind::position, item.integer, 0, 0, nullptr});
      } else if (item.kind == NDB_VALUE_SLICE) {
        const int64_t* parts = &required(item.integers);
        key.push_back({Kind::slice, parts[0], parts[1], parts[2], nullptr});
      } else if (item.kind == NDB_VALUE_TEXT) {
        for (const Index& index : parse_key(text_of(item))) key.push_back(index);
      } else if (item.kind == NDB_VALUE_NONE || item.kind == NDB_VALUE_ELLIPSIS) {
        key.push_back(
            {item.kind == NDB_VALUE_NONE ? Kind::new_axis : Kind::ellipsis, 0, 0, 0, nullptr});
      } else {
        key.push_back({Kind::array, 0, 0, 0, &array(item)});
      }
    }
    return key;
  }();
}

int64_t integer_of(const ndb_value& given) {
  if (given.kind == NDB_VALUE_SIGNED || given.kind == NDB_VALUE_BOOL)
    return std::clamp(given.integer, -kLargestInteger, kLargestInteger);
  if (given.kind != NDB_VALUE_UNSIGNED && given.kind != NDB_VALUE_HUGE) refuse("an integer", given);
  if (given.kind == NDB_VALUE_HUGE) return given.real < 0 ? -kLargestInteger : kLargestInteger;
  return given.integer < 0 ? kLargestInteger : std::min(given.integer, kLargestInteger);
}

double real_of(const ndb_value& given) { return scalar_of(given).as<double>(); }

std::string_view text_of(const ndb_value& given) {
  if (given.kind != NDB_VALUE_TEXT) refuse("text", given);
  return {given.text, span_of(given.text, given.count).size()};
}

Dims dims_of(const ndb_value& given) {
  Dims dims;
  for (const ndb_value& item : items_of(given)) dims.push_back(exact_integer_of(item));
  return dims;
}

Integers integers_of(const ndb_value& given) {
  Integers integers{{}, given.kind != NDB_VALUE_LIST};
  for (const ndb_value& item : items_of(given)) integers.values.push_back(integer_of(item));
  return integers;
}

Lists lists_of(const ndb_value& given) {
  Lists lists{{}, given.kind == NDB_VALUE_LIST ? 1 : 0};
  lists.lists.reserve(items_of(given).size());
  for (const ndb_value& item : items_of(given)) {
    lists.lists.push_back(dims_of(item));
    if (item.kind == NDB_VALUE_LIST) lists.depth = 2;
  }
  return lists;
}

}  // namespace ndb::functions
