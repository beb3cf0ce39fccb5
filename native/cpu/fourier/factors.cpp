#include "cpu/fourier/factors.h"

#include <bit>

#include "core/shape.h"
#include "cpu/fourier/kernels.h"

namespace ndb::cpu::fourier {
namespace {

// Calls take(radix) for each pass, and gives the factor that is left.
template <class Take>
int64_t take_radices(int64_t length, int64_t largest, const Take& take) {
  int twos = std::countr_zero(static_cast<uint64_t>(length));
  length >>= twos;
  while (twos > 0) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);
    take(int64_t{1} << taken);
    twos -= taken;
  }
  for (int64_t prime = 3; prime <= std::min(largest, length); prime += 2) {
    for (; length % prime == 0; length /= prime) take(prime);
  }
  return length;
}

bool is_smooth(int64_t length, int64_t largest) {
  return take_radices(length, largest, [](int64_t /*radix*/) {}) == 1;
}

// Roughly in quarters of a cycle: loading and storing, the passes, and panels that leave the cache.
double cost_of_lines(int64_t length, int64_t lines, int64_t lanes) {
  int64_t per_point = 24 + length / 128;
  take_radices(length, kLargestRadix,
               [&](int64_t radix) { per_point += radix <= 8 ? 8 + radix : 4 + 2 * radix; });
  return static_cast<double>(divide_up(lines, lanes) * length) * static_cast<double>(per_point);
}

}  // namespace

bool has_radices(int64_t length) { return is_smooth(length, kLargestRadix); }

std::vector<int64_t> radices_of(int64_t length) {
  std::vector<int64_t> radices;
  take_radices(length, kLargestRadix, [&](int64_t radix) { radices.push_back(radix); });
  return radices;
}

double cost_of_split(int64_t rows, int64_t columns, int64_t lanes) {
  return cost_of_lines(rows, columns, lanes) + cost_of_lines(columns, rows, lanes);
}

Split best_split(int64_t length, int64_t lanes) {
  Split best;
  if (!has_radices(length)) return best;
  for (int64_t rows = 2; rows * rows <= length; ++rows) {
    if (length % rows != 0) continue;
    const int64_t columns = length / rows;
    const double cost = cost_of_split(rows, columns, lanes);
    if (cost <= best.cost) best = {rows, columns, cost};
  }
  return best;
}

Split best_padded_split(int64_t least, int64_t lanes) {
  constexpr int kCandidates = 6;
  // Any multiple of this unit fills its vectors, and few need be tried.
  const auto unit = std::max<int64_t>(64, std::bit_floor(static_cast<uint64_t>(least)) / 64);
  Split best;
  for (int64_t units = divide_up(least, unit), tried = 0; tried < kCandidates; ++units) {
    if (!is_smooth(units, 7)) continue;
    const Split split = best_split(units * unit, lanes);
    if (split.cost < best.cost) best = split;
    ++tried;
  }
  return best;
}

}  // namespace ndb::cpu::fourier
