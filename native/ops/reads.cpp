#include "ops/reads.h"

#include <cstring>

#include "core/thread_pool.h"
#include "ops/eager.h"

namespace ndb {
namespace {

// Fractional bits of the square roots of 2, 3, 5 and 7, which no data resembles.
constexpr std::array<uint64_t, 4> kSalts{0x6a09e667f3bcc909, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                                         0xa54ff53a5f1d36f1};
constexpr int64_t kPieceBytes = 1 << 16;

// The two halves of a 128-bit product, folded: every bit of each factor moves the whole result.
uint64_t mix(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a ^ kSalts[0]} * (b ^ kSalts[1]);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Four independent chains hide the multiplier's latency.
uint64_t digest_of_piece(const std::byte* data, int64_t bytes) {
  std::array<uint64_t, 4> chains = kSalts;
  std::array<uint64_t, 8> words{};
  const auto absorb = [&] {
#pragma GCC unroll 4
    for (size_t at = 0; at < chains.size(); ++at) {
      chains[at] = mix(words[2 * at], words[2 * at + 1] + chains[at] + kSalts[2]);
    }
  };
  for (; bytes >= int64_t{sizeof words}; bytes -= sizeof words, data += sizeof words) {
    std::memcpy(words.data(), data, sizeof words);
    absorb();
  }
  words = {};
  std::memcpy(words.data(), data, bytes);
  absorb();
  return mix(mix(chains[0], chains[1]), mix(chains[2], chains[3]));
}

// A copy would make the comparison exact, but would double the memory of every captured weight.
uint64_t digest_of(const View& view, const std::shared_ptr<Buffer>& buffer) {
  const View distinct = without_repeats(view);
  const Array in_memory_order{distinct.permuted(memory_order(distinct.strides)), buffer};
  const Array dense = as_row_major(on_device(in_memory_order, Device::cpu), view.dtype);
  const int64_t bytes = dense.type().bytes();
  std::atomic<uint64_t> total{0};
  parallel_ranges(
      (bytes + kPieceBytes - 1) / kPieceBytes, kTaskWork / 2, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin * kPieceBytes; begin++ < end; at += kPieceBytes) {
          total += mix(digest_of_piece(dense.data + at, std::min(kPieceBytes, bytes - at)), at);
        }
      });
  return total;
}

}  // namespace

void Reads::add(const Array& array) {
  if (array.buffer->frozen() || array.count() == 0) return;
  const auto [entry, is_new] = sources_.try_emplace(array.buffer);
  Source& source = entry->second;
  if (is_new) source.version = array.buffer->version();
  for (auto [known, end] = source.parts.equal_range(array.data); known != end; ++known) {
    const View& view = known->second.view;
    if (view.type() == array.type() && view.strides == array.strides) return;
  }
  source.parts.emplace(array.data, Part{array, digest_of(array, array.buffer)});
}

bool Reads::untouched() const {
  return std::ranges::all_of(sources_, [](const auto& entry) {
    const uint64_t version = entry.first->version();
    return version != Buffer::kUnknown && version == entry.second.version;
  });
}

bool Reads::unchanged() const {
  for (const auto& [buffer, source] : sources_) {
    const uint64_t version = buffer->version();
    if (version != Buffer::kUnknown && version == source.version) continue;
    for (const auto& [data, part] : source.parts) {
      if (digest_of(part.view, buffer) != part.digest) return false;
    }
    source.version = version;
  }
  return true;
}

}  // namespace ndb
