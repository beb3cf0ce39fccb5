// Ownership of memory, apart from any view of it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace ndb {

class Buffer {
 public:
  using Release = std::function<void()>;

  // Memory that the engine allocated; it counts towards live_bytes.
  Buffer(std::byte* data, int64_t bytes, Release release);
  // Memory that another library owns and may write.
  explicit Buffer(Release release);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }

  // Which mark_epoch call on the allocating thread came last before this buffer, or 0 for none.
  uint64_t epoch() const { return epoch_; }

  // A frozen buffer is never written again, so programs may keep it without a copy.
  bool frozen() const { return frozen_; }
  void freeze() { frozen_ = true; }

  // A tiny buffer's allocation has room for its first handle. It is given once, or else null.
  static constexpr int64_t kRoomBytes = 640;
  void offer_room(std::byte* room) { room_ = room; }
  std::byte* take_room() { return std::exchange(room_, nullptr); }

  bool borrowed() const { return borrowed_; }

  // Changes with every write. It is kUnknown while something outside the engine can write.
  static constexpr uint64_t kUnknown = 0;
  uint64_t version() const;
  void count_write() { ++writes_; }
  // Between these two, another library may write.
  void expose() { ++exposures_; }
  void end_exposure();
  // Without this, the lender of borrowed memory can always write. Once false, it stays so.
  void track_lender(std::function<bool()> can_write) { lender_can_write_ = std::move(can_write); }

 private:
  bool frozen_ = false;
  bool borrowed_ = false;
  mutable std::atomic<bool> lender_left_{false};
  std::atomic<int32_t> exposures_{0};
  std::atomic<uint64_t> writes_{kUnknown + 1};
  std::function<bool()> lender_can_write_;
  std::byte* data_ = nullptr;
  std::byte* room_ = nullptr;
  int64_t bytes_ = 0;
  uint64_t epoch_ = 0;
  Release release_;
};

// Stamps the buffers that this thread allocates from now on with a new number, and returns it.
// That is how a tracer tells a function's own arrays from those it captured.
uint64_t mark_epoch();

}  // namespace ndb
