// IEEE 754's default arithmetic for a scope, whatever mode the caller had set.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ndb {

class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(read()) {
    if (differs()) write(kDefault);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) write(saved_);
  }

 private:
  // Nearest rounding, subnormals kept, no traps.
#ifdef __x86_64__
  static constexpr uint32_t kDefault = 0x1F80;
  static constexpr uint32_t kStickyFlags = 0x3F;
  static uint32_t read() { return _mm_getcsr(); }
  static void write(uint32_t mode) { _mm_setcsr(mode); }
#else
  static constexpr uint32_t kDefault = 0;
  static constexpr uint32_t kStickyFlags = 0;
  static uint32_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return static_cast<uint32_t>(mode);
  }
  static void write(uint32_t mode) {
    asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode}) : "memory");
  }
#endif

  bool differs() const { return (saved_ & ~kStickyFlags) != kDefault; }

  uint32_t saved_;
};

}  // namespace ndb
