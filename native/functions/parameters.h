// The types of a function's parameters, and how each is read from the ABI's values.
#pragma once

#include <forward_list>
#include <variant>

#include "core/pointers.h"
#include "ops/builder.h"
#include "ops/handle.h"

namespace ndb::functions {

// Besides these there are `const Value&` for an array, `Argument` for an array or a number,
// int64_t, double, bool, text, DType, Device and Dims. An optional, or a pointer, may be None.

using Axes = std::optional<Dims>;
using RealOrText = std::variant<double, std::string_view>;

// A number, which may be traced.
struct Number : Argument {};
// It will be converted to the result's dtype, and a binding reads a list in that dtype.
struct Fill : Argument {};

// The array that a function writes to, or null.
struct Out {
  const Value* array;
  // NOLINTNEXTLINE(google-explicit-constructor): it goes straight on to an op
  operator const Value*() const { return array; }
};

// Any number of integers.
struct Integers {
  std::vector<int64_t> values;
  bool is_single;  // it was not given as a list
};

// An integer, a list of them, or a list of lists.
struct Lists {
  std::vector<Dims> lists;  // an integer in any position is a list of one
  int depth;
};

struct Index {
  enum class Kind : uint8_t { position, slice, new_axis, ellipsis, array };
  Kind kind;
  int64_t start, stop, step;  // a position is `start`
  const Value* array;
};

struct Key {
  Key() {}  // NOLINT(modernize-use-equals-default): the unused items must not be zeroed
  void push_back(const Index& index) {
    if (count == std::ssize(items)) fail(NDB_INDEX_OUT_OF_RANGE, "there are too many indices");
    items[count++] = index;
  }
  const Index* begin() const { return items.data(); }
  const Index* end() const { return begin() + count; }

  int count = 0;
  std::array<Index, 2 * kMaxRank + 1> items;
};

// As Python writes it between square brackets.
Key parse_key(std::string_view text);

Scalar scalar_of(const ndb_value& given);
// The reverse. It keeps the value's dtype.
ndb_value with_number(ndb_value value, const Scalar& number);

// Keeps what it has to make for as long as it lives.
class Reader {
 public:
  explicit Reader(Recorder* recorder) : recorder_(recorder) {}
  // For a call from within the engine, where a traced value's `count` is its place in `held`.
  explicit Reader(const Values& held) : recorder_(nullptr), held_(&held) {}

  const Value& array(const ndb_value& given) {
    const bool is_plain = given.kind == NDB_VALUE_ARRAY && given.flags == 0 && recorder_ == nullptr;
    return is_plain ? required(given.array).array : made_array(given);
  }
  Argument operand(const ndb_value& given);
  Values arrays(const ndb_value& given);
  Key key(const ndb_value& given);

  // An array or a traced value, under its token.
  Value value(const ndb_value& given) const;

 private:
  const Value& made_array(const ndb_value& given);

  Recorder* recorder_;
  const Values* held_ = nullptr;
  std::forward_list<Value> made_;
};

// An integer past 2^62 counts as that, so that arithmetic on lengths and offsets cannot wrap.
int64_t integer_of(const ndb_value& given);
double real_of(const ndb_value& given);
std::string_view text_of(const ndb_value& given);
Dims dims_of(const ndb_value& given);
Integers integers_of(const ndb_value& given);
Lists lists_of(const ndb_value& given);

// For each type: kTakes as in ndb_parameter, and `read`.
template <class T>
struct Parameter;

#define NDB_PARAMETER(Type, takes, expression)                                            \
  template <>                                                                             \
  struct Parameter<Type> {                                                                \
    static constexpr int32_t kTakes = takes;                                              \
    static decltype(auto) read([[maybe_unused]] Reader& reader, const ndb_value& given) { \
      return expression;                                                                  \
    }                                                                                     \
  }

NDB_PARAMETER(Value, NDB_TAKES_ARRAY, reader.array(given));
NDB_PARAMETER(const Value*, NDB_TAKES_ARRAY,
              given.kind == NDB_VALUE_NONE ? nullptr : &reader.array(given));
NDB_PARAMETER(Argument, NDB_TAKES_OPERAND, reader.operand(given));
NDB_PARAMETER(Number, NDB_TAKES_NUMBER, Number{reader.operand(given)});
NDB_PARAMETER(Fill, NDB_TAKES_FILL, Fill{reader.operand(given)});
NDB_PARAMETER(Out, NDB_TAKES_TARGET, Out{Parameter<const Value*>::read(reader, given)});
NDB_PARAMETER(Values, NDB_TAKES_ARRAYS, reader.arrays(given));
NDB_PARAMETER(int64_t, NDB_TAKES_INTEGER, integer_of(given));
NDB_PARAMETER(Dims, NDB_TAKES_INTEGERS, dims_of(given));
NDB_PARAMETER(Integers, NDB_TAKES_INTEGERS, integers_of(given));
NDB_PARAMETER(Lists, NDB_TAKES_LISTS, lists_of(given));
NDB_PARAMETER(double, NDB_TAKES_REAL, real_of(given));
NDB_PARAMETER(bool, NDB_TAKES_FLAG, integer_of(given) != 0);
NDB_PARAMETER(std::string_view, NDB_TAKES_TEXT, text_of(given));
NDB_PARAMETER(RealOrText, NDB_TAKES_REAL_OR_TEXT,
              given.kind == NDB_VALUE_TEXT ? RealOrText(text_of(given))
                                           : RealOrText(real_of(given)));
NDB_PARAMETER(DType, NDB_TAKES_DTYPE, dtype_numbered(integer_of(given)));
NDB_PARAMETER(Device, NDB_TAKES_DEVICE, device_numbered(integer_of(given)));
NDB_PARAMETER(Key, NDB_TAKES_KEY, reader.key(given));
#undef NDB_PARAMETER

template <class T>
struct Parameter<std::optional<T>> {
  static constexpr int32_t kTakes = Parameter<T>::kTakes;
  static std::optional<T> read(Reader& reader, const ndb_value& given) {
    if (given.kind == NDB_VALUE_NONE) return std::nullopt;
    return Parameter<T>::read(reader, given);
  }
};

template <class T>
constexpr bool kTakesNone = std::is_pointer_v<T>;
template <class T>
constexpr bool kTakesNone<std::optional<T>> = true;

}  // namespace ndb::functions
