// What ops take and give: arrays, numbers, and arrays that a recorder stands in for.
#pragma once

#include "ops/op.h"

namespace ndb {

class Recorder;

// An array, or a traced one, which has a dtype, a shape and a device but no memory or strides.
struct Value : Array {
  Value() {}  // NOLINT(modernize-use-equals-default): as for View
  // NOLINTBEGIN(google-explicit-constructor): every array is a value
  Value(const Array& array) : Array(array) {}
  Value(Array&& array) : Array(std::move(array)) {}
  // NOLINTEND(google-explicit-constructor)

  // Another view of an array's memory, made in place.
  Value(const Array& base, const Dims& new_shape, const Dims& new_strides, int64_t offset = 0) {
    data = base.at(offset);
    dtype = base.dtype;
    shape = new_shape;
    strides = new_strides;
    device = base.device;
    buffer = base.buffer;
    writable = base.writable;
  }

  // A traced value that one of the engine's own recorders knows by a number.
  Value(Recorder& by, int number, const Type& type)
      : Array({nullptr, type.dtype, type.shape, {}}, nullptr),
        recorder(&by),
        token(reinterpret_cast<void*>(intptr_t{number})) {}  // NOLINT(performance-no-int-to-ptr)
  int number() const { return static_cast<int>(reinterpret_cast<intptr_t>(token)); }

  bool traced() const { return recorder != nullptr; }
  bool is(int32_t flag) const { return (flags & flag) != 0; }

  Recorder* recorder = nullptr;
  void* token = nullptr;  // what a recorder knows it by
  int32_t flags = 0;      // as in ndb_value
};

using Values = std::vector<Value>;

// A reference to an array, or a number with or without a dtype of its own.
struct Argument {
  // NOLINTBEGIN(google-explicit-constructor): formulas and lists of arguments read best without it
  Argument(const Array& given) : array(&given), dtype(given.dtype) {}
  Argument(const Value& given)
      : array(&given), value(&given), dtype(given.dtype), plain(given.is(NDB_IS_PLAIN_NUMBER)) {}
  Argument(Scalar given, std::optional<DType> own_dtype = std::nullopt)
      : number(given), dtype(own_dtype.value_or(given.dtype())), plain(!own_dtype) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Argument(Number given) : Argument(Scalar(given)) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_number() const { return array == nullptr; }
  bool traced() const { return value != nullptr && value->traced(); }
  const Dims& shape() const { return is_number() ? kNoAxes : array->shape; }
  Operand operand() const { return {dtype, shape(), plain ? &number : nullptr}; }

  const Array* array = nullptr;
  const Value* value = nullptr;  // the same, if the array is one
  Scalar number{false};
  DType dtype;
  bool plain = false;

 private:
  static const Dims kNoAxes;
};

// Takes the ops that have a traced operand: to a tracer, or into a program's graph.
class Recorder {
 public:
  virtual ~Recorder() = default;
  virtual Value record(const Op& op, const Attributes& attributes,
                       std::span<const Argument> operands) = 0;
  // For an op with several results.
  virtual std::vector<Value> record_all(const Op& op, const Attributes& attributes,
                                        std::span<const Argument> operands) = 0;
  // As in ndb_caller.
  virtual Value ask(int32_t request, const Value& value, const std::string& text) = 0;

  // Recorders nest, and an op goes to the innermost that it has an operand from.
  int64_t level = 0;

 protected:
  // For one that may meet the values of those around it.
  void nest() {
    static constinit thread_local int64_t made = 0;
    level = ++made;
  }
};

}  // namespace ndb
