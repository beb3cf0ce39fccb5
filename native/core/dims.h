// Shapes and strides: one number per axis, held inline so that small ops allocate nothing for them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "core/error.h"

namespace ndb {

constexpr int kMaxRank = NDB_MAX_RANK;

class Dims {
 public:
  Dims() {}  // NOLINT(modernize-use-equals-default): Dims{} must not zero the unused entries
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }
  Dims(const Dims& other) noexcept { *this = other; }
  Dims& operator=(const Dims& other) noexcept {
    size_ = other.size_;
    for (int axis = 0, size = size_; axis < size; ++axis) {
      // A word at a time: a wider load of lengths that were just stored stalls the processor.
      int64_t value = other.values_[axis];
      asm("" : "+r"(value));
      values_[axis] = value;
    }
    return *this;
  }

  static Dims filled(int size, int64_t value) {
    Dims dims;
    for (int axis = 0; axis < size; ++axis) dims.push_back(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }

  void push_back(int64_t value) {
    require(size_ < kMaxRank, "an array has at most ", NDB_MAX_RANK + 0, " axes");
    values_[size_++] = value;
  }
  void pop_back() { --size_; }
  void erase(int axis) {
    std::copy(begin() + axis + 1, end(), begin() + axis);
    pop_back();
  }
  void insert(int axis, int64_t value) {
    push_back(value);
    for (int at = size_ - 1; at > axis; --at) std::swap(values_[at], values_[at - 1]);
  }
  Dims with(int axis, int64_t value) const {
    Dims changed = *this;
    changed[axis] = value;
    return changed;
  }
  Dims operator+(const Dims& more) const {
    Dims both = *this;
    for (const int64_t value : more) both.push_back(value);
    return both;
  }
  Dims first(int count) const { return Dims(std::span(begin(), count)); }
  Dims from(int axis) const { return Dims(std::span(begin() + axis, end())); }
  bool contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }

  // Unchecked: shapes are checked once, by check_shape, where they are made.
  int64_t product() const {
    int64_t total = 1;
    for (const int64_t value : *this) total *= value;
    return total;
  }

  bool operator==(const Dims& other) const {
    bool same = size_ == other.size_;
    for (int axis = 0; same && axis < size_; ++axis) same = values_[axis] == other[axis];
    return same;
  }

 private:
  int size_ = 0;
  std::array<int64_t, kMaxRank> values_;
};

std::string to_text(const Dims& dims);

}  // namespace ndb
