// Each block of a complex input is split into a plane for each part. The real kernels run on those
// while they are in L1, and the result's two planes are woven together.
#include "ops/complex_chain.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/chain.h"
#include "cpu/kernels.h"
#include "ops/builder.h"

namespace ndb::cpu {

namespace {

// Of one plane. Smaller pays for more calls; larger spills a formula out of L1.
constexpr int64_t kPlaneBytes = 2048;

class PlanarChain final : public host::ComplexChain {
 public:
  PlanarChain(const Chain& chain, size_t given)
      : planes_(2 * static_cast<int>(given)),
        numbers_(chain.inputs.size() - given),
        work_(work_per_element(chain)) {
    // Here an input has two values, and a part is one of those.
    std::vector<int> values;
    for (size_t at = 0; at < chain.inputs.size(); ++at) {
      const View& input = chain.inputs[at];
      size_ = std::max(size_, size_of(real_dtype(input.dtype)));
      values.push_back(static_cast<int>(at < given ? 2 * at : given + at));
      if (at >= given) table_.repeats[size_of(input.dtype)](input.data, numbers_[at - given].bytes);
    }
    const LinkBuffers buffers(chain);
    for (size_t at = 0; const Link& link : chain.links) {
      const int buffer = planes_ + buffers.of_link[at++];
      std::array<int, kMaxArity> operands{};
      for (int each = 0; each < link.op->fewest_operands; ++each)
        operands[each] = values[link.operands[each]];
      if (link.op->is_view()) {
        values.push_back(operands[0] + (link.op == &build::entry<"imag_part">() ? 1 : 0));
      } else if (is_complex(link.dtype)) {
        results_ = {operands[0], operands[1]};
      } else {
        results_[0] = values.emplace_back(first_step() + std::ssize(steps_));
        steps_.push_back({kernel_for(table_, chain, link), operands, buffer * kPlaneBytes});
      }
    }
    spare_ = (planes_ + buffers.count) * kPlaneBytes;
  }

  void run(std::span<const View> inputs, const View& output) const override {
    Traversal outer(inputs, output);
    const Traversal::Axis columns = outer.take_last();
    const Traversal::Axis rows = outer.take_last();
    const int64_t elements = kPlaneBytes / size_;
    const int64_t width = std::min(columns.length, elements);
    const int64_t height = std::min(rows.length, elements / width);
    const int64_t across = divide_up(columns.length, width);
    const int64_t down = divide_up(rows.length, height);
    const auto run_blocks = [&](int64_t begin, int64_t end) {
      std::byte* scratch = thread_scratch(spare_ + 2 * kPlaneBytes);
      SmallVector<Stream, 256> values(first_step() + steps_.size());
      for (size_t at = 0; at < numbers_.size(); ++at)
        values[planes_ + at] = {numbers_[at].bytes, true};
      for (int64_t number = begin; number < end; ++number) {
        const int64_t line = number / across;
        const int64_t row = line % down * height;
        const int64_t column = number % across * width;
        const auto block_of = [&](const View& view, size_t array) {
          const int64_t offset = offset_at(line / down, outer.shape, outer.strides[array]) +
                                 row * rows.strides[array] + column * columns.strides[array];
          return Block{{view.at(offset), rows.strides[array], columns.strides[array]},
                       std::min(height, rows.length - row),
                       std::min(width, columns.length - column),
                       view.dtype};
        };
        for (size_t at = 0; at < inputs.size(); ++at)
          split(block_of(inputs[at], at), scratch + 2 * at * kPlaneBytes, &values[2 * at]);
        finish(block_of(output, inputs.size()), scratch, values.data());
      }
    };
    parallel_ranges(outer.shape.product() * down * across, width * height * work_, run_blocks);
  }

 private:
  struct Step {
    MapKernel kernel;
    std::array<int, kMaxArity> operands;
    int64_t buffer;
  };

  struct Number {
    alignas(kAlignment) std::byte bytes[kRepeatedBytes];
  };

  struct Block {
    Grid grid;
    int64_t rows, columns;
    DType dtype;

    int64_t count() const { return rows * columns; }
    int parts() const { return is_complex(dtype) ? 2 : 1; }
    int64_t part_size() const { return size_of(real_dtype(dtype)); }
    bool has_strides(int64_t column, int64_t row) const {
      return (columns == 1 || grid.column_stride == column) &&
             (rows == 1 || grid.row_stride == row);
    }
    bool is_dense() const { return has_strides(1, columns); }
    Grid part(int which) const {
      return {grid.data + which * part_size(), grid.row_stride * parts(),
              grid.column_stride * parts()};
    }
  };

  int first_step() const { return planes_ + static_cast<int>(numbers_.size()); }

  void split(const Block& block, std::byte* planes, Stream* values) const {
    const int64_t size = block.part_size();
    const bool repeats = block.has_strides(0, 0);
    const bool is_dense = !repeats && block.is_dense();
    if (is_dense && block.parts() == 1) {
      values[0] = {block.grid.data, false};
      return;
    }
    if (is_dense)
      table_.copies[size]({block.grid.data, 1, 2}, {planes, kPlaneBytes / size, 1}, 2,
                          block.count());
    for (int part = 0; part < block.parts(); ++part, planes += kPlaneBytes) {
      values[part] = {planes, repeats};
      if (repeats) {
        table_.repeats[size](block.part(part).data, planes);
      } else if (!is_dense) {
        table_.copies[size](block.part(part), {planes, block.columns, 1}, block.rows,
                            block.columns);
      }
    }
  }

  void finish(const Block& out, std::byte* scratch, Stream* values) const {
    const int64_t count = out.count();
    const bool is_direct = out.parts() == 1 && out.is_dense();
    Stream* next = values + first_step();
    for (const Step& step : steps_) {
      std::array<Stream, kMaxArity> operands;
      for (int at = 0; at < kMaxArity; ++at) {
        // Member by member, as it was stored: one wider load would wait for both stores.
        operands[at].data = values[step.operands[at]].data;
        operands[at].repeated = values[step.operands[at]].repeated;
      }
      std::byte* result =
          is_direct && &step == &steps_.back() ? out.grid.data : scratch + step.buffer;
      step.kernel(operands.data(), result, count);
      *next++ = {result, false};
    }
    if (is_direct) return;

    const int64_t size = out.part_size();
    const CopyKernel copy = table_.copies[size];
    std::array<std::byte*, 2> planes{};
    for (int part = 0; part < out.parts(); ++part) {
      const Stream& value = values[results_[part]];
      planes[part] = const_cast<std::byte*>(value.data);
      if (!value.repeated) continue;
      std::byte* spread = scratch + spare_ + part * kPlaneBytes;
      copy({std::exchange(planes[part], spread), 0, 0}, {spread, 0, 1}, 1, count);
    }
    if (out.is_dense())
      return copy({planes[0], 1, (planes[1] - planes[0]) / size}, {out.grid.data, 2, 1}, count, 2);
    for (int part = 0; part < out.parts(); ++part)
      copy({planes[part], out.columns, 1}, out.part(part), out.rows, out.columns);
  }

  const Kernels& table_ = kernels();
  int planes_;  // of the inputs
  std::vector<Number> numbers_;
  int64_t work_;
  int64_t size_ = sizeof(float);  // of the widest value
  std::vector<Step> steps_;
  std::array<int, 2> results_{};
  int64_t spare_ = 0;  // where two more planes lie, for parts of the result that are one number
};

}  // namespace
}  // namespace ndb::cpu

std::unique_ptr<ndb::host::ComplexChain> ndb::host::prepare_complex(const Chain& chain,
                                                                    size_t given) {
  return std::make_unique<cpu::PlanarChain>(chain, given);
}
