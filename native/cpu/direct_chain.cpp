// Chains that need no plan: small ones, which are a single block, and one op on contiguous arrays.
#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/chain.h"

namespace ndb::cpu {
namespace {

// Threads part contiguous work at multiples of this, and so share no cache line.
constexpr int64_t kDirectBlock = 256;

Grid grid_of(const View& matrix) {
  return {matrix.data, stride_from_end(matrix, 2), stride_from_end(matrix, 1)};
}

bool copy_small(const Kernels& table, const View& from, const View& to) {
  const CopyKernel copy = table.copies[size_of(to.dtype)];
  const int64_t count = consecutive_count(to);
  if (count > 0 && count <= kSmallCount) {
    const int64_t given = consecutive_count(from);
    if (given == count || given == 1) {
      copy({from.data, 0, given == count ? 1 : 0}, {to.data, 0, 1}, 1, count);
      return true;
    }
  }
  const int64_t rows = length_from_end(to, 2);
  const int64_t columns = length_from_end(to, 1);
  if (to.count() != rows * columns || rows * columns > kSmallCount) return false;
  const Grid target = grid_of(to);
  if (columns == 1 || (rows > 1 && std::abs(target.row_stride) < std::abs(target.column_stride))) {
    copy(grid_of(from).flipped(), target.flipped(), columns, rows);
  } else {
    copy(grid_of(from), target, rows, columns);
  }
  return true;
}

// Every value has its own place. The output is contiguous, and an input that is not is
// gathered, if the output is only a matrix.
bool run_small(const Kernels& table, const Chain& chain, int64_t count) {
  const size_t inputs = chain.inputs.size();
  const size_t links = chain.links.size();
  if (inputs + links > kMostSmallValues) return false;
  const int64_t link_bytes = round_up(count * int64_t{sizeof(double)}, kAlignment);

  std::byte* room = links > 1 ? thread_scratch(kSmallBytes) : nullptr;
  std::array<Stream, kMostSmallValues> values;
  int64_t used = static_cast<int64_t>(links - 1) * link_bytes;
  if (used > kSmallBytes) return false;
  for (size_t at = 0; at < inputs; ++at) {
    const View& input = chain.inputs[at];
    const int64_t given = consecutive_count(input);
    if (given == count) {
      values[at] = {input.data, false};
      continue;
    }
    const int64_t size = size_of(input.dtype);
    if (room == nullptr) room = thread_scratch(kSmallBytes);
    std::byte* place = room + used;
    used += given == 1 ? kRepeatedBytes : round_up(count * size, kAlignment);
    if (used > kSmallBytes) return false;
    values[at] = {place, given == 1};
    if (given == 1) {
      table.repeats[size](input.data, place);
      continue;
    }
    const int64_t rows = length_from_end(chain.output, 2);
    const int64_t columns = length_from_end(chain.output, 1);
    if (rows * columns != count) return false;
    table.copies[size](grid_of(input), {place, columns, 1}, rows, columns);
  }

  for (size_t at = 0; at < links; ++at) {
    const Link& link = chain.links[at];
    std::array<Stream, kMaxArity> operands;
    for (int position = 0; position < link.op->fewest_operands; ++position) {
      // Member by member, as it was stored: one wider load would wait for both stores.
      operands[position].data = values[link.operands[position]].data;
      operands[position].repeated = values[link.operands[position]].repeated;
    }
    const bool last = at + 1 == links;
    std::byte* result = last ? chain.output.data : room + at * link_bytes;
    kernel_for(table, chain, link)(operands.data(), result, count);
    values[inputs + at] = {result, false};
  }
  return true;
}

// Long enough to repay a kernel's call for each row, and short enough for threads to share rows.
bool is_long_row(const View& view) {
  const int64_t count = view.count();
  return count >= kDirectBlock && count <= kOpenBlock && count == view.shape.back() &&
         view.strides.back() == 1;
}

// One op on contiguous arrays that stay in cache, which needs no buffers. An input may also be a
// number, or a long row that each row of the output shares.
bool run_one_link(const Kernels& table, const Chain& chain, int64_t count) {
  const int64_t size = size_of(chain.output.dtype);
  if (chain.links.size() > 1 || count * size >= kStreamedBytes) return false;
  const Link& link = chain.links[0];
  std::array<Stream, kMaxArity> streams{};
  std::array<int8_t, kMaxArity> steps{};
  alignas(kAlignment) std::array<std::array<std::byte, kRepeatedBytes>, kMaxArity> repeats;
  int64_t row = 0;
  for (int position = 0; position < link.op->fewest_operands; ++position) {
    const View& input = chain.inputs[link.operands[position]];
    if (consecutive_count(input) == count) {
      streams[position] = {input.data, false};
      steps[position] = static_cast<int8_t>(size_of(input.dtype));
    } else if (input.count() == 1) {
      table.repeats[size_of(input.dtype)](input.data, repeats[position].data());
      streams[position] = {repeats[position].data(), true};
    } else if (is_long_row(input)) {
      streams[position] = {input.data, false};
      row = input.count();
    } else {
      return false;
    }
  }
  const int64_t block = row > 0 ? row : kDirectBlock;
  // Captured by value, so that another core gets all it needs from a line or two.
  const auto run = [=, kernel = kernel_for(table, chain, link), out = chain.output.data](
                       int64_t begin, int64_t end) {
    const int64_t last = std::min(end * block, count);
    const int64_t length = row > 0 ? row : last - begin * block;
    for (int64_t first = begin * block; first < last; first += length) {
      std::array<Stream, kMaxArity> own = streams;
      for (int position = 0; position < kMaxArity; ++position)
        own[position].data += first * steps[position];
      kernel(own.data(), out + first * size, length);
    }
  };
  parallel_ranges(divide_up(count, block), block * work_per_element(chain), run);
  return true;
}

}  // namespace

bool run_directly(const Chain& chain) {
  const Kernels& table = kernels();
  if (only_copies(chain) && copy_small(table, chain.inputs[0], chain.output)) return true;
  const int64_t count = consecutive_count(chain.output);
  if (count == 0) return false;
  return (count <= kSmallCount && run_small(table, chain, count)) ||
         run_one_link(table, chain, count);
}

}  // namespace ndb::cpu
