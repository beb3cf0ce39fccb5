// Complex ops that are too cheap to repay splitting their operands into planes.
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/kernels.h"
#include "ops/complex_chain.h"

namespace ndb::cpu {
namespace {

// Threads part contiguous work at multiples of this, and so share no cache line.
constexpr int64_t kSharedBlock = 128;
// Shorter rows would pay more for their calls than for being split.
constexpr int64_t kShortestRow = 16;

struct Loop {
  MapKernel kernel = nullptr;
  int64_t work = 2;  // for each element
};

Loop loop_for(std::string_view formula, DType dtype) {
  if (!is_complex(dtype)) return {};
  const ComplexKernels& own = kernels().of(real_dtype(dtype)).complex;
  if (formula == "multiply" || formula == "square") return {own.multiply};
  if (formula == "divide") return {own.divide, 8};
  return {formula == "conj" ? own.conjugate : nullptr};
}

// For contiguous arrays and numbers.
bool run_as_one_row(Loop loop, std::span<const View> inputs, const View& output) {
  const int64_t count = consecutive_count(output);
  if (count == 0) return false;
  std::array<Stream, 2> streams{};
  std::array<std::array<double, 2>, 2> numbers{};
  for (size_t side = 0; side < streams.size(); ++side) {
    const View& input = inputs[std::min(side, inputs.size() - 1)];
    if (input.count() == 1) {
      std::memcpy(&numbers[side], input.data, size_of(input.dtype));
      streams[side] = {reinterpret_cast<const std::byte*>(&numbers[side]), true};
    } else if (is_complex(input.dtype) && consecutive_count(input) == count) {
      streams[side] = {input.data, false};
    } else {
      return false;
    }
  }
  const int64_t size = size_of(output.dtype);
  const auto run = [=, out = output.data](int64_t begin, int64_t end) {
    const int64_t first = begin * kSharedBlock;
    std::array<Stream, 2> part = streams;
    for (Stream& stream : part) stream.data += stream.repeated ? 0 : first * size;
    loop.kernel(part.data(), out + first * size, std::min(end * kSharedBlock, count) - first);
  };
  parallel_ranges(divide_up(count, kSharedBlock), loop.work * kSharedBlock, run);
  return true;
}

// For two complex arrays, each of whose rows is contiguous or one number.
bool run_by_rows(Loop loop, std::span<const View> inputs, const View& output) {
  if (inputs.size() != 2 || !is_complex(inputs[0].dtype) || !is_complex(inputs[1].dtype))
    return false;
  Traversal outer(inputs, output);
  const Traversal::Axis columns = outer.take_last();
  const Traversal::Axis rows = outer.take_last();
  const auto suits = [](int64_t stride) { return stride == 0 || stride == 1; };
  if (columns.length < kShortestRow || columns.strides[2] != 1 ||
      !std::ranges::all_of(columns.strides, suits))
    return false;
  const int64_t size = size_of(output.dtype);
  const auto run = [&](int64_t line, int64_t end) {
    while (line < end) {
      const int64_t plane = line / rows.length, first = line % rows.length;
      const auto start = [&](const View& view, size_t array) {
        return view.at(offset_at(plane, outer.shape, outer.strides[array]) +
                       first * rows.strides[array]);
      };
      std::array<Stream, 2> streams{{{start(inputs[0], 0), columns.strides[0] == 0},
                                     {start(inputs[1], 1), columns.strides[1] == 0}}};
      std::byte* out = start(output, 2);
      for (int64_t row = first; row < rows.length && line < end; ++row, ++line) {
        loop.kernel(streams.data(), out, columns.length);
        for (const size_t side : {0, 1}) streams[side].data += rows.strides[side] * size;
        out += rows.strides[2] * size;
      }
    }
  };
  parallel_ranges(outer.shape.product() * rows.length, loop.work * columns.length, run);
  return true;
}

}  // namespace
}  // namespace ndb::cpu

bool ndb::host::run_interleaved(std::string_view formula, std::span<const View> inputs,
                                const View& output) {
  const cpu::Loop loop = cpu::loop_for(formula, output.dtype);
  return loop.kernel != nullptr &&
         (run_as_one_row(loop, inputs, output) || run_by_rows(loop, inputs, output));
}
