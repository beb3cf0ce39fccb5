// A list whose first few items lie in the object itself, so that a short one allocates nothing.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace ndb {

template <class T, size_t kInline>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): SmallVector{} must not zero its room
  explicit SmallVector(size_t count) {
    reserve(count);
    std::uninitialized_value_construct_n(items_, count);
    size_ = count;
  }
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;
  ~SmallVector() {
    clear();
    free_heap();
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* data() const { return items_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t at) { return items_[at]; }
  const T& operator[](size_t at) const { return items_[at]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]]
      move_to_heap(count);
  }

  // The arguments must not refer to this list's own items, which may move.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity_) [[unlikely]]
      move_to_heap(2 * capacity_);
    T* item = new (static_cast<void*>(items_ + size_)) T{std::forward<Arguments>(arguments)...};
    ++size_;
    return *item;
  }
  void push_back(const T& item) { emplace_back(item); }

  void clear() {
    std::destroy_n(items_, size_);
    size_ = 0;
  }

 private:
  [[gnu::noinline]] void move_to_heap(size_t capacity) {
    T* moved = std::allocator<T>().allocate(capacity);
    std::uninitialized_move_n(items_, size_, moved);
    std::destroy_n(items_, size_);
    free_heap();
    items_ = moved;
    capacity_ = capacity;
  }

  void free_heap() {
    if (capacity_ > kInline) std::allocator<T>().deallocate(items_, capacity_);
  }

  alignas(T) std::array<std::byte, kInline * sizeof(T)> room_;
  T* items_ = reinterpret_cast<T*>(&room_);
  size_t size_ = 0;
  size_t capacity_ = kInline;
};

}  // namespace ndb
