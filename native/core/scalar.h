// A single number from a caller, held without loss until an op decides its dtype.
#pragma once

#include <variant>

#include "core/dtype.h"

namespace ndb {

// An integer that 64 bits cannot hold, as the nearest double.
struct HugeInteger {
  double nearest;
};

class Scalar {
 public:
  using Value = std::variant<bool, int64_t, uint64_t, HugeInteger, double>;

  explicit Scalar(Value value) : value_(value) {}

  // The dtype that the number has on its own.
  DType dtype() const;
  bool is_integer() const { return !holds<bool>() && !holds<double>(); }
  bool fits(DType dtype) const;

  // Writes one element. Floats round and truncate as casts do, but must fit an integer dtype.
  void write(DType dtype, void* element) const;

  template <class T>
  T as() const {
    T element{};
    write(dtype_of<T>(), &element);
    return element;
  }

  // A number that compares with every 64-bit integer as this one does.
  Scalar for_comparison() const;

 private:
  template <class T>
  bool holds() const {
    return std::holds_alternative<T>(value_);
  }

  Value value_;
};

}  // namespace ndb
