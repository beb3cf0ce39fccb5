// Checks of arguments and of values.
#include "core/words.h"
#include "functions/functions.h"
#include "ops/indexing.h"

namespace ndb::functions {

int choice(std::string_view name, std::string_view given,
           std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, given);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string listed;
  for (const std::string_view& each : choices)
    listed += join(listed.empty() ? "" : &each + 1 == choices.end() ? " or " : ", ", quoted(each));
  fail(NDB_INVALID_VALUE, name, " must be ", listed, ", got ", quoted(given));
}

Dims axes_or_all(const Value& x, const Axes& axis) {
  return axis ? normalize_axes(*axis, x.rank()) : axes_in_order(x.rank());
}

bool truth(const Value& x, const char* use) { return read(x, use).as<bool>(); }

Value checked(const Value& value, const Value& valid, std::string_view message, ndb_status status) {
  if (!valid.traced()) {
    if (!truth(valid.count() == 1 ? valid : all(valid, {}))) fail(status, message);
    return value;
  }
  // It refuses the index 1, and is no dead code as long as the value depends on it.
  const Value passed =
      op<"check">({filled({1}, true, DType::boolean, valid.device), cast(~valid, DType::int64)},
                  {{"axis", 0}, {"status", status}, {"text", packed_text(message)}});
  return where(passed, value, false);
}

const Value& matrices(const Value& x) {
  require(x.rank() >= 2, "a matrix has two axes, but this array has shape ", x.shape);
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): it only checks
}

__int128 lowest(DType dtype) { return is_signed_integer(dtype) ? -highest(dtype) - 1 : 0; }

__int128 highest(DType dtype) {
  return (__int128{1} << (8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0))) - 1;
}

Scalar integer_scalar(__int128 value) {
  if (value < INT64_MIN || value > UINT64_MAX)
    return Scalar(HugeInteger{static_cast<double>(value)});
  if (value > INT64_MAX) return Scalar(static_cast<uint64_t>(value));
  return Scalar(static_cast<int64_t>(value));
}

}  // namespace ndb::functions
