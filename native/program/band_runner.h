// Shares a step's bands among the threads.
#pragma once

#include "program/bands.h"
#include "program/program.h"

namespace ndb {

class BandRunner {
 public:
  // It takes the bodies' plans.
  BandRunner(const Program& outer, const Step& step);

  std::span<const std::unique_ptr<Program>> bodies() const { return bodies_; }
  int64_t room_bytes() const;
  bool is_apart() const { return bands_.apart; }

  // Each of the `threads` has `room_bytes` of `rooms`, the same part in every step, so that no
  // core has to take that memory from another's cache.
  void run(std::byte* const* data, std::byte* rooms, int64_t room_bytes, int64_t threads) const;

 private:
  void run_band(size_t number, std::byte* const* data, std::byte* room) const;

  const Bands& bands_;
  std::vector<std::unique_ptr<Program>> bodies_;
};

}  // namespace ndb
