// What composites are written with. An op runs at once, or goes to the recorder of a traced
// operand, so one source serves eager calls, tracers and programs on every device.
#pragma once

#include "ops/eager.h"

namespace ndb::build {

// While one is on, a recorder gets float32 in place of each float64 array that is not traced, as a
// trace for a run in float32 does.
class Narrowing {
 public:
  explicit Narrowing(bool on);
  Narrowing(const Narrowing&) = delete;
  Narrowing& operator=(const Narrowing&) = delete;
  ~Narrowing();

 private:
  bool outer_;
};

// The one that an op on these would go to, or null if none is traced.
Recorder* recorder_of(std::span<const Argument> operands);

// With `out`, it gives that array once it has written there. Where a recorder is involved it
// writes nothing, and gives the values that belong there.
Value run(const Op& op, std::span<const Argument> operands,
          const Attributes& attributes = kNoAttributes, const Value* out = nullptr);

// For an op with several results.
std::vector<Value> run_all(const Op& op, std::span<const Argument> operands,
                           const Attributes& attributes);

template <size_t kSize>
struct OpName {
  // NOLINTNEXTLINE(google-explicit-constructor): a literal converts to it
  constexpr OpName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

template <OpName kName>
[[gnu::noinline]] const Op& entry() {
  static const Op& found = op_named(kName.text);
  return found;
}

// As in op<"sum">({x}, {{"axes", axes}}).
template <OpName kName>
Value op(std::initializer_list<Argument> operands, const Attributes& attributes = kNoAttributes,
         const Value* out = nullptr) {
  return run(entry<kName>(), operands, attributes, out);
}

template <OpName kName>
std::vector<Value> results_of(std::initializer_list<Argument> operands,
                              const Attributes& attributes = kNoAttributes) {
  return run_all(entry<kName>(), operands, attributes);
}

Value operator+(const Argument& a, const Argument& b);
Value operator-(const Argument& a, const Argument& b);
Value operator*(const Argument& a, const Argument& b);
Value operator/(const Argument& a, const Argument& b);
Value operator%(const Argument& a, const Argument& b);
Value operator<(const Argument& a, const Argument& b);
Value operator<=(const Argument& a, const Argument& b);
Value operator>(const Argument& a, const Argument& b);
Value operator>=(const Argument& a, const Argument& b);
Value operator&(const Argument& a, const Argument& b);
Value operator|(const Argument& a, const Argument& b);
Value operator~(const Argument& x);
Value equal(const Argument& a, const Argument& b);
Value not_equal(const Argument& a, const Argument& b);
Value where(const Argument& condition, const Argument& a, const Argument& b);

inline Value abs(const Value& x) { return op<"abs">({x}); }
inline Value sqrt(const Value& x) { return op<"sqrt">({x}); }
inline Value isnan(const Argument& x) { return op<"isnan">({x}); }
inline Value isfinite(const Argument& x) { return op<"isfinite">({x}); }

// Always a new array.
Value cast(const Argument& x, DType dtype);
Value copy(const Value& x);

// These give `x` itself where they can.
Value as(const Value& x, DType dtype);
Value as_array(const Argument& x);
Value to_device(const Value& x, Device device);

Value reshape(const Value& x, const Dims& shape);

// The only element. A traced value has none, and is refused as one that cannot be `use`.
Scalar read(const Argument& x, const char* use);

}  // namespace ndb::build
