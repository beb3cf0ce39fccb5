#include "ops/snapshot.h"

#include <unordered_map>

#include "core/process_lock.h"
#include "ops/eager.h"

namespace ndb {
namespace {

using Table = std::unordered_multimap<size_t, std::weak_ptr<Buffer>>;

// Never destroyed: other threads may still build programs while the process exits.
Table* const frozen_by_hash = new Table;
size_t sweep_at = 64;

// All of a buffer's bytes, where the host can read them.
class Contents {
 public:
  Contents(const std::shared_ptr<Buffer>& buffer, Device device)
      : bytes_(on_device({{buffer->data(), DType::uint8, {buffer->bytes()}, {1}, device}, buffer},
                         Device::cpu)) {}

  std::string_view text() const { return {bytes_.as<char>(), static_cast<size_t>(bytes_.count())}; }

 private:
  Array bytes_;
};

// Of a large buffer, only evenly spaced pieces: a match is compared in full anyway.
size_t hash_of(std::string_view bytes) {
  constexpr size_t kPieces = 256;
  constexpr size_t kLongestPiece = 256;
  const size_t step = std::max(bytes.size() / kPieces, kLongestPiece);
  size_t hash = bytes.size();
  for (size_t at = 0; at < bytes.size(); at += step) {
    hash = hash * 31 + std::hash<std::string_view>{}(bytes.substr(at, kLongestPiece));
  }
  return hash;
}

// Weak, because the last owner of a buffer must not let go of it while the lock is held.
std::vector<std::weak_ptr<Buffer>> candidates(size_t hash) {
  std::vector<std::weak_ptr<Buffer>> found;
  const std::scoped_lock lock(process_mutex);
  for (auto [entry, end] = frozen_by_hash->equal_range(hash); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

void remember(size_t hash, const std::shared_ptr<Buffer>& buffer) {
  const std::scoped_lock lock(process_mutex);
  frozen_by_hash->emplace(hash, buffer);
  if (frozen_by_hash->size() < sweep_at) return;
  std::erase_if(*frozen_by_hash, [](const auto& entry) { return entry.second.expired(); });
  sweep_at = 2 * frozen_by_hash->size() + 64;
}

}  // namespace

Array freeze(Array array) {
  array.writable = false;
  const Contents contents(array.buffer, array.device);
  // The last byte keeps each device's buffers apart.
  const size_t hash = hash_of(contents.text()) << 8 | static_cast<size_t>(array.device);
  for (const std::weak_ptr<Buffer>& candidate : candidates(hash)) {
    if (std::shared_ptr<Buffer> twin = candidate.lock();
        twin && Contents(twin, array.device).text() == contents.text()) {
      array.data = twin->data();
      array.buffer = std::move(twin);
      return array;
    }
  }
  array.buffer->freeze();
  remember(hash, array.buffer);
  return array;
}

Array snapshot(const Array& array) {
  if (array.buffer->frozen()) return array;
  const View distinct = without_repeats(array);
  const Array frozen = freeze(copy_of(distinct, array.dtype));
  return distinct.shape == array.shape ? frozen : frozen.viewed(frozen.broadcast(array.shape));
}

}  // namespace ndb
