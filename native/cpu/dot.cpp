#include "cpu/dot.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/drivers.h"
#include "cpu/prepared.h"
#include "ops/complex_chain.h"
#include "ops/eager.h"

namespace ndb::cpu {
namespace {

void add_up(const View& terms, const View& total) {
  static const Op& sum = op_named("sum");
  Attributes attributes;
  attributes.set("axes", {0});
  reduce({sum, attributes, {&terms, 1}, total}, Reducer::sum);
}

// A sum goes by pieces of this length too. It calls add_piece(first, length, to).
template <class AddPiece>
void add_by_pieces(int64_t terms, const View& out, const AddPiece& add_piece) {
  if (terms <= kLongestColumns) return add_piece(0, terms, out.data);
  const Array sums = new_array({out.dtype, {divide_up(terms, kLongestColumns)}});
  parallel_ranges(sums.count(), kLongestColumns, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t first = piece * kLongestColumns;
      add_piece(first, std::min(kLongestColumns, terms - first), sums.at(piece));
    }
  });
  if (is_complex(out.dtype)) return add_up(pairs_of(sums), pairs_of(out));
  const Array total = new_array({is_float(out.dtype) ? out.dtype : DType::int64, {}});
  add_up(sums, total);
  copy_elements(total, out);
}

}  // namespace

// The bits of `sum(left * right)`.
void dot(const View& left, const View& right, const View& out) {
  const Kernels& table = kernels();
  const int64_t size = size_of(out.dtype);
  const auto add_piece = [&](int64_t first, int64_t length, std::byte* to) {
    std::array<std::byte*, 2> factors{left.at(first * left.strides[0]),
                                      right.at(first * right.strides[0])};
    const std::array strides{left.strides[0], right.strides[0]};
    std::byte* room =
        strides == std::array<int64_t, 2>{1, 1} ? nullptr : thread_scratch(2 * length * size);
    for (int side = 0; side < 2; ++side) {
      if (strides[side] == 1) continue;
      std::byte* gathered = room + side * length * size;
      table.copies[size]({factors[side], 0, strides[side]}, {gathered, 0, 1}, 1, length);
      factors[side] = gathered;
    }
    table.dots[index_of(out.dtype)](factors[0], factors[1], length, to);
  };
  add_by_pieces(left.count(), out, add_piece);
}

std::unique_ptr<PreparedKernel> prepare_dot(const Call& call) {
  const int64_t terms = call.inputs[0].count();
  if (terms > kLongestColumns || consecutive_count(call.inputs[0]) == 0 ||
      consecutive_count(call.inputs[1]) == 0)
    return nullptr;
  return prepared(
      [terms, kernel = kernels().dots[index_of(call.output.dtype)]](std::byte* const* starts) {
        kernel(starts[0], starts[1], terms, starts[2]);
      });
}

}  // namespace ndb::cpu

void ndb::host::complex_dot(const View& left, const View& right, bool conjugates_left,
                            const View& out) {
  const auto kernel = cpu::kernels().of(real_dtype(out.dtype)).complex.dot;
  cpu::add_by_pieces(left.count(), out, [&](int64_t first, int64_t length, std::byte* to) {
    kernel(left.at(first), right.at(first), length, conjugates_left, to);
  });
}
