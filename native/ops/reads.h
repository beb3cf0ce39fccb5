// What a thread has read from arrays, so that it can tell later whether that is still so.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "core/array.h"

namespace ndb {

class Reads {
 public:
  // Buffers that are made after this are left out, unless they are given to `add`.
  Reads() = default;

  // Whatever this thread reads from now on joins `reads`, which may be null.
  static void record_into(Reads* reads) { recording_ = reads; }
  static bool is_recording() { return recording_ != nullptr; }
  static void note(const Array& array) {
    if (recording_ != nullptr && array.buffer->epoch() < recording_->epoch_) recording_->add(array);
  }

  void add(const Array& array);

  // Whether adding it would make every check read all of its elements.
  bool would_compare(const Array& array) const {
    return array.buffer->epoch() < epoch_ && array.buffer->version() == Buffer::kUnknown;
  }

  // Whether nothing can have written to the arrays. It reads no element.
  bool untouched() const;
  // Whether the elements are as they were. It reads those of the arrays that were touched.
  bool unchanged() const;

 private:
  struct Part {
    View view;
    uint64_t digest;
  };
  struct Source {
    mutable std::atomic<uint64_t> version;  // at which the digests were last found right
    std::multimap<const std::byte*, Part> parts;
  };

  static constinit inline thread_local Reads* recording_ = nullptr;
  uint64_t epoch_ = mark_epoch();
  std::map<std::shared_ptr<Buffer>, Source> sources_;
};

}  // namespace ndb
