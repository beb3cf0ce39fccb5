// A program's small copies: of one array or row, or of the pieces that `concat` and `update` join.
#include "core/traversal.h"
#include "cpu/chain.h"
#include "cpu/prepared.h"
#include "cpu/selection.h"
#include "ops/rules.h"

namespace ndb::cpu {
namespace {

// A piece of no more elements is moved one at a time, which takes less than a kernel's call.
constexpr int64_t kFewElements = 4;

class Copies {
 public:
  Copies(const View& output, size_t inputs) : output_(output), inputs_(inputs) {}

  // To a part of the output, `offset` elements in. Gives false if it needs a plan.
  bool add(int input, const View& from, const View& to, int64_t offset) {
    const int64_t size = size_of(to.dtype);
    const int64_t count = to.count();
    if (count == 0) return true;
    if (output_.count() > kSmallCount) return false;
    Traversal axes({&from, 1}, to);
    if (count <= kFewElements) {
      for (int64_t at = 0; at < count; ++at) {
        moves_.push_back({input, offset_at(at, axes.shape, axes.strides[0]) * size,
                          (offset + offset_at(at, axes.shape, axes.strides[1])) * size});
      }
      return true;
    }
    const Traversal::Axis columns = axes.take_last();
    const Traversal::Axis rows = axes.take_last();
    const auto grid = [&](int side) {
      return Grid{nullptr, rows.strides[side], columns.strides[side]};
    };
    blocks_.push_back({input, offset * size, grid(0), grid(1), rows.length, columns.length});
    return axes.shape.empty();
  }

  // Blocks go first. That suits an update, whose piece is a block only if its whole is.
  std::unique_ptr<PreparedKernel> finish() && {
    switch (size_of(output_.dtype)) {
      case 1:
        return finish<1>();
      case 2:
        return finish<2>();
      case 4:
        return finish<4>();
      default:
        return finish<8>();
    }
  }

 private:
  // Offsets count bytes.
  struct Move {
    int input;
    int64_t from, to;
  };
  struct Block {
    int input;
    int64_t offset;
    Grid from, to;
    int64_t rows, columns;
  };

  template <size_t kSize>
  std::unique_ptr<PreparedKernel> finish() {
    return prepared([moves = std::move(moves_), blocks = std::move(blocks_), output = inputs_,
                     copy = kernels().copies[kSize]](std::byte* const* starts) {
      std::byte* const out = starts[output];
      for (const auto& [input, offset, from, to, rows, columns] : blocks) {
        copy({starts[input], from.row_stride, from.column_stride},
             {out + offset, to.row_stride, to.column_stride}, rows, columns);
      }
      for (const auto& [input, from, to] : moves)
        std::memcpy(out + to, starts[input] + from, kSize);
    });
  }

  const View& output_;
  size_t inputs_;
  std::vector<Move> moves_;
  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<PreparedKernel> prepare_copy(const View& from, const View& to) {
  Copies copies(to, 1);
  return copies.add(0, from, to, 0) ? std::move(copies).finish() : nullptr;
}

std::unique_ptr<PreparedKernel> prepare_concat(const Call& call) {
  const int axis = normalize_axis(call.attributes.number("axis"), call.output.rank());
  Copies copies(call.output, call.inputs.size());
  int64_t start = 0;
  for (int at = 0; const View& input : call.inputs) {
    const View part = call.output.narrowed(axis, 0, input.shape[axis]);
    if (!copies.add(at++, input, part, start * part.strides[axis])) return nullptr;
    start += input.shape[axis];
  }
  return std::move(copies).finish();
}

std::unique_ptr<PreparedKernel> prepare_update(const Call& call) {
  const View& out = call.output;
  const Placement slice = slice_placement(call.attributes, out);
  const View part = out.laid_out(call.attributes.list("count"), slice.strides);
  Copies copies(out, 2);
  const bool fits =
      copies.add(0, call.inputs[0], out, 0) && copies.add(1, call.inputs[1], part, slice.offset);
  return fits ? std::move(copies).finish() : nullptr;
}

// One row, as a loop takes by its counter.
std::unique_ptr<PreparedKernel> prepare_gather(const Call& call) {
  const View& source = call.inputs[0];
  if (call.inputs.size() != 2 || call.inputs[1].count() != 1 || call.output.count() == 0 ||
      call.output.count() > kSmallCount ||
      normalize_axis(call.attributes.number("axis"), source.rank()) != 0 ||
      !is_row_major(source.shape.from(1), source.strides.from(1)))
    return nullptr;
  const DType index_dtype = call.inputs[1].dtype;
  return prepared([source, index_dtype, along = indexed_axis(source, 0, index_dtype),
                   size = size_of(source.dtype),
                   bytes = call.output.type().bytes()](std::byte* const* starts) {
    // Read once, since another thread may write to it.
    int64_t index = *reinterpret_cast<const volatile int64_t*>(starts[1]);
    if (index < -along.wrap || index >= along.length)
      check_indices({reinterpret_cast<std::byte*>(&index), index_dtype, {}, {}}, source, 0);
    if (index < 0) index += along.length;
    std::memcpy(starts[2], starts[0] + index * along.stride * size, bytes);
  });
}

}  // namespace ndb::cpu
