#include "ops/builder.h"

#include <forward_list>

#include "ops/reads.h"

namespace ndb::build {

namespace {

thread_local bool narrows = false;

// The operands, with each float64 array that is not traced as float32 if this thread narrows them.
// Likewise complex128. Beside a traced float64, that would only lose digits.
class Narrowed {
 public:
  explicit Narrowed(std::span<const Argument> given) : operands(given) {
    const auto is_wide = [](const Argument& x) {
      return !x.is_number() && !x.plain && real_dtype(x.dtype) == DType::float64;
    };
    const auto is_computed = [&](const Argument& x) { return is_wide(x) && x.traced(); };
    if (!narrows || std::ranges::any_of(given, is_computed)) return;
    changed_.assign(given.begin(), given.end());
    for (Argument& each : changed_) {
      const DType narrow = is_complex(each.dtype) ? DType::complex64 : DType::float32;
      if (is_wide(each)) each = arrays_.emplace_front(cast(each, narrow));
    }
    operands = changed_;
  }

  std::span<const Argument> operands;

 private:
  std::vector<Argument> changed_;
  std::forward_list<Value> arrays_;
};

}  // namespace

Narrowing::Narrowing(bool on) : outer_(std::exchange(narrows, on)) {}
Narrowing::~Narrowing() { narrows = outer_; }

Recorder* recorder_of(std::span<const Argument> operands) {
  Recorder* innermost = nullptr;
  for (const Argument& operand : operands) {
    if (operand.traced() &&
        (innermost == nullptr || operand.value->recorder->level > innermost->level))
      innermost = operand.value->recorder;
  }
  return innermost;
}

Value run(const Op& op, std::span<const Argument> operands, const Attributes& attributes,
          const Value* out) {
  if (Recorder* recorder = recorder_of(operands)) {
    Value result = recorder->record(op, attributes, Narrowed(operands).operands);
    // A gradient's tape gives integers back as arrays.
    if (out == nullptr || result.traced()) return result;
    return build::op<"cast">({result}, {{"dtype", result.dtype}}, out);
  }
  if (out == nullptr || out->traced()) return run_op(op, attributes, operands);
  run_op_into(op, attributes, operands, *out);
  return *out;
}

std::vector<Value> run_all(const Op& op, std::span<const Argument> operands,
                           const Attributes& attributes) {
  if (!op.has_several_results()) return {run(op, operands, attributes)};
  if (Recorder* recorder = recorder_of(operands))
    return recorder->record_all(op, attributes, Narrowed(operands).operands);
  std::vector<Array> results = run_op_all(op, attributes, operands);
  return {std::move_iterator(results.begin()), std::move_iterator(results.end())};
}

Value operator+(const Argument& a, const Argument& b) { return op<"add">({a, b}); }
Value operator-(const Argument& a, const Argument& b) { return op<"subtract">({a, b}); }
Value operator*(const Argument& a, const Argument& b) { return op<"multiply">({a, b}); }
Value operator/(const Argument& a, const Argument& b) { return op<"divide">({a, b}); }
Value operator%(const Argument& a, const Argument& b) { return op<"remainder">({a, b}); }
Value operator<(const Argument& a, const Argument& b) { return op<"less">({a, b}); }
Value operator<=(const Argument& a, const Argument& b) { return op<"less_equal">({a, b}); }
Value operator>(const Argument& a, const Argument& b) { return op<"greater">({a, b}); }
Value operator>=(const Argument& a, const Argument& b) { return op<"greater_equal">({a, b}); }
Value operator&(const Argument& a, const Argument& b) { return op<"bitwise_and">({a, b}); }
Value operator|(const Argument& a, const Argument& b) { return op<"bitwise_or">({a, b}); }
Value operator~(const Argument& x) { return op<"bitwise_invert">({x}); }
Value equal(const Argument& a, const Argument& b) { return op<"equal">({a, b}); }
Value not_equal(const Argument& a, const Argument& b) { return op<"not_equal">({a, b}); }

Value where(const Argument& condition, const Argument& a, const Argument& b) {
  return op<"where">({condition, a, b});
}

Value cast(const Argument& x, DType dtype) { return op<"cast">({x}, {{"dtype", dtype}}); }

// A trace has no layouts, and leaves out a cast that changes nothing.
Value copy(const Value& x) { return x.traced() ? cast(x, x.dtype) : op<"copy">({x}); }

Value as(const Value& x, DType dtype) { return x.dtype == dtype ? x : cast(x, dtype); }

Value as_array(const Argument& x) {
  if (x.is_number() || x.plain) return cast(x, x.dtype);
  return x.value != nullptr ? *x.value : Value(*x.array);
}

Value to_device(const Value& x, Device device) {
  if (x.device == device) return x;
  if (x.traced()) return x.recorder->ask(NDB_ASK_MOVE, x, to_text(device));
  Reads::note(x);
  return on_device(x, device);
}

Value reshape(const Value& x, const Dims& shape) {
  if (x.traced() || !x.is_row_major()) return op<"reshape">({x}, {{"shape", shape}});
  // Composites do this so often that the op's own route would double the cost of many.
  const Dims lengths = reshaped_shape(x.shape, shape);
  return {x, lengths, row_major_strides(lengths)};
}

Scalar read(const Argument& x, const char* use) {
  if (x.is_number()) return x.number;
  const Value known =
      x.traced() ? x.value->recorder->ask(NDB_ASK_REFUSAL, *x.value, use) : *x.array;
  require(!known.traced() && known.dtype == x.dtype && known.count() == 1,
          "only an array of one element can be ", use, "; this one has ", x.array->count());
  Reads::note(known);
  const Array element = on_device(known, Device::cpu);
  return with_element_type(x.dtype, [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    if constexpr (std::is_same_v<T, bool>) {
      return Scalar(*element.as<uint8_t>() != 0);
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      return Scalar(*element.as<T>());
    } else {
      return Scalar(static_cast<Wide>(*element.as<T>()));
    }
  });
}

}  // namespace ndb::build
