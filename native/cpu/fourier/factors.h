// How a length is taken apart. These choices decide a result's bits, so nothing about the processor
// may enter them: they are made for the lanes of the widest vector.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace ndb::cpu::fourier {

// Whether every prime factor has a butterfly.
bool has_radices(int64_t length);

// Of the passes, in order.
std::vector<int64_t> radices_of(int64_t length);

// A line as a row-major matrix, for the four-step algorithm.
struct Split {
  int64_t rows = 0, columns = 0;
  double cost = std::numeric_limits<double>::infinity();  // if there is no such split
};

double cost_of_split(int64_t rows, int64_t columns, int64_t lanes);
Split best_split(int64_t length, int64_t lanes);

// Of a quick length that is at least this.
Split best_padded_split(int64_t least, int64_t lanes);

}  // namespace ndb::cpu::fourier
