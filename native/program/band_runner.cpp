#include "program/band_runner.h"

#include <atomic>

#include "core/host_memory.h"
#include "core/thread_pool.h"

namespace ndb {

BandRunner::BandRunner(const Program& outer, const Step& step) : bands_(*step.bands) {
  for (Plan& body : std::exchange(step.bands->bodies, {}))
    bodies_.push_back(std::make_unique<Program>(outer, std::move(body), values_of(step).size()));
}

int64_t BandRunner::room_bytes() const {
  int64_t most = 0;
  for (const auto& body : bodies_) most = std::max(most, body->arena_bytes());
  return round_up(most, kAlignment);
}

void BandRunner::run_band(size_t number, std::byte* const* data, std::byte* room) const {
  const auto& [body, offsets] = bands_.bands[number];
  Starts starts;
  for (const int64_t offset : offsets) starts.push_back(*data++ + offset);
  bodies_[body]->add_own(starts, room);
  bodies_[body]->run_in_arena(starts);
}

void BandRunner::run(std::byte* const* data, std::byte* rooms, int64_t room_bytes,
                     int64_t threads) const {
  const int64_t count = std::ssize(bands_.bands);
  // There may be more threads now than it was planned for.
  if (threads == 1 || count < threads) {
    for (int64_t band = 0; band < count; ++band) run_band(band, data, rooms);
    return;
  }
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> taken;
  };
  std::vector<Share> shares(count > threads ? threads : 0);
  parallel_for(threads, [=, this, shares = std::span(shares)](int64_t own) {
    const Temporaries temporaries;
    std::byte* room = rooms + own * room_bytes;
    if (shares.empty()) return run_band(own, data, room);
    // A thread that is done helps the others, from the ends of their shares.
    for (int64_t turn = 0; turn < threads; ++turn) {
      const int64_t share = (own + turn) % threads;
      const int64_t first = share_start(count, threads, share);
      const int64_t length = share_start(count, threads, share + 1) - first;
      for (;;) {
        const int64_t taken = shares[share].taken.fetch_add(turn == 0 ? 1 : int64_t{1} << 32);
        const int64_t front = taken & INT32_MAX;
        const int64_t back = taken >> 32;
        if (front + back >= length) break;
        run_band(first + (turn == 0 ? front : length - 1 - back), data, room);
      }
    }
  });
}

}  // namespace ndb
