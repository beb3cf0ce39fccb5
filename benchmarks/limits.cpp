// Prints what this machine can do at best with the given number of threads: float32 operations per
// second from fused multiply-adds, and bytes per second read and written past the caches.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Vector = float __attribute__((vector_size(4 * kLanes)));

constexpr int kChains = 12;
constexpr long kTurns = 20'000'000;
constexpr long kBytes = 1L << 29;

volatile float sink;

void multiply_and_add() {
  Vector sums[kChains];
  const Vector factor = Vector{} + sink;
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = factor + static_cast<float>(chain);
  for (long turn = 0; turn < kTurns; ++turn) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) sink = sum[0] * 0;
}

// Four streams at once, which a core fetches faster than one.
void read_all(const char* memory) {
  const auto* vectors = reinterpret_cast<const Vector*>(memory);
  constexpr long kQuarter = kBytes / sizeof(Vector) / 4;
  Vector total{};
  for (long at = 0; at < kQuarter; ++at) {
    total += (vectors[at] + vectors[at + kQuarter]) +
             (vectors[at + 2 * kQuarter] + vectors[at + 3 * kQuarter]);
  }
  sink = total[0] * 0;
}

template <class Work>
double best_seconds(int threads, const Work& work) {
  double best = 1e9;
  for (int attempt = 0; attempt < 7; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> running;
    for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
    for (std::thread& thread : running) thread.join();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const int threads = std::atoi(arguments[1]);
  auto* memory = static_cast<char*>(std::aligned_alloc(1 << 21, threads * kBytes));
  madvise(memory, threads * kBytes, MADV_HUGEPAGE);
  std::memset(memory, 0, threads * kBytes);
  const double computing = best_seconds(threads, [](int) { multiply_and_add(); });
  const double reading =
      best_seconds(threads, [&](int thread) { read_all(memory + thread * kBytes); });
  const double copying = best_seconds(threads, [&](int thread) {
    std::memcpy(memory + thread * kBytes, memory + thread * kBytes + kBytes / 2, kBytes / 2);
  });
  std::printf("%g %g\n", 2.0 * kLanes * kChains * kTurns * threads / computing,
              static_cast<double>(threads * kBytes) / std::min(reading, copying));
  std::free(memory);
}
