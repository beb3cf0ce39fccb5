// Elementwise work. The arrays are cut into blocks, and every link of a chain runs over one block
// while it is in L1. Strides and broadcasting end here: kernels see consecutive elements.
#include "cpu/chain.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/drivers.h"
#include "cpu/prepared.h"

namespace ndb::cpu {
namespace {

// Bytes of one value in a block. Smaller pays for more calls; larger spills a chain out of L1.
constexpr int64_t kBlockBytes = 4096;
// Rows shorter than this share a block, at the price of gathering those that do not touch.
constexpr int64_t kShortRow = 64;
// In elements. With more, planning is too small a part of a run to repay the plan's memory.
constexpr int64_t kMostPlannedAhead = 32768;

template <class T>
using PerArray = SmallVector<T, Traversal::kUsualArrays>;

class Pass {
 public:
  explicit Pass(const Chain& chain)
      : chain_(chain),
        outer_(chain.inputs, chain.output),
        columns_(outer_.take_last()),
        transposed_axis_(find_transposed_axis()),
        rows_(transposed_axis_ >= 0 ? outer_.take(transposed_axis_) : outer_.take(row_axis())),
        copying_(only_copies(chain)) {
    choose_blocks();
    assign_buffers();
  }

  // Takes the data of each input, and then the output's.
  void run(std::byte* const* starts) const {
    const int64_t blocks = outer_.shape.product() * row_blocks_ * column_blocks_;
    parallel_ranges(blocks, block_rows_ * block_columns_ * work_per_element(chain_),
                    [&](int64_t begin, int64_t end) { run_blocks(starts, begin, end); });
  }

 private:
  enum class Access : uint8_t { in_place, repeated, buffered };

  struct Step {
    MapKernel kernel;
    int64_t buffer;
  };

  int input_count() const { return static_cast<int>(chain_.inputs.size()); }
  const View& view(int array) const {
    return array < input_count() ? chain_.inputs[array] : chain_.output;
  }

  // An outer axis along which an input is contiguous, though the output is not.
  int find_transposed_axis() const {
    if (has_tiny_planes()) return -1;
    for (int input = 0; input < input_count(); ++input) {
      const Dims& strides = outer_.strides[input];
      const int64_t* unit = std::ranges::find(strides, 1);
      // A few columns far from their neighbours would each fill only part of a cache line.
      if (std::abs(columns_.strides[input]) > 1 && unit != strides.end() &&
          (columns_.length > 4 || unit + 1 == strides.end()))
        return static_cast<int>(unit - strides.begin());
    }
    return -1;
  }

  // As a stack of small matrices has. Each would pay for finding its place, so rows go along the
  // stack.
  bool has_tiny_planes() const {
    const int last = outer_.shape.size() - 1;
    return last > 0 && outer_.shape[last] * columns_.length <= 32 && outer_.shape[last - 1] >= 64;
  }

  // The innermost axis that is left. In cache, a very short one gives way to its longer neighbour,
  // or else each few rows would pay for finding their plane.
  int row_axis() const {
    const int last = outer_.shape.size() - 1;
    const bool gives_way = last > 0 && outer_.shape[last] <= 4 && columns_.length >= 8 &&
                           outer_.shape[last - 1] > outer_.shape[last] &&
                           chain_.output.count() <= kOpenBlock && only_copies(chain_);
    return gives_way || has_tiny_planes() ? last - 1 : last;
  }

  // An output that is also an input is in cache already.
  bool streams_output(bool transposed) const {
    const int64_t size = size_of(chain_.output.dtype);
    return chain_.output.count() * size >= kStreamedBytes && columns_.strides.back() == 1 &&
           columns_.length * size >= 4 * kAlignment && (transposed || !copying_) &&
           std::ranges::count(chain_.inputs, chain_.output.data, &View::data) == 0;
  }

  // Then a block of several rows costs no gathering, except once for a broadcast row.
  bool rows_touch_or_repeat() const {
    return std::ranges::all_of(
        rows_.strides, [&](int64_t stride) { return stride == 0 || stride == columns_.length; });
  }

  void choose_blocks() {
    int64_t widest = size_of(chain_.output.dtype);
    for (int value = 0; value < input_count() + std::ssize(chain_.links); ++value) {
      widest = std::max(widest, size_of(dtype_of(chain_, value)));
    }
    const bool transposed = transposed_axis_ >= 0;

    int64_t elements = copying_ ? kOpenBlock : kBlockBytes / widest;
    if (transposed) {
      // Square enough that both sides move several whole cache lines at a time.
      elements = 4 * kBlockBytes / widest;
      block_columns_ =
          std::min(columns_.length, std::max<int64_t>(64, elements / rows_.length / 64 * 64));
    } else {
      block_columns_ = std::min(columns_.length, elements);
    }
    streamed_ = streams_output(transposed);
    const bool share =
        transposed || copying_ || block_columns_ < kShortRow || rows_touch_or_repeat();
    block_rows_ = share ? std::clamp<int64_t>(elements / block_columns_, 1, rows_.length) : 1;

    for (int array = 0; array <= input_count(); ++array) access_.push_back(access_to(array));
    if (chain_.links.size() == 1 && block_rows_ == 1 &&
        std::ranges::count(access_, Access::buffered) == 0) {
      block_columns_ = std::min(columns_.length, kOpenBlock);
      buffer_bytes_ = kRepeatedBytes;
    } else {
      buffer_bytes_ = round_up(block_rows_ * block_columns_ * widest, kAlignment);
    }
    row_blocks_ = divide_up(rows_.length, block_rows_);
    column_blocks_ = divide_up(columns_.length, block_columns_);
  }

  Access access_to(int array) const {
    if (array == input_count() && streamed_) return Access::buffered;
    const int64_t column_stride = columns_.strides[array];
    const int64_t row_stride = rows_.strides[array];
    if (array < input_count() && column_stride == 0 && (block_rows_ == 1 || row_stride == 0))
      return Access::repeated;
    const bool rows_touch = row_stride == columns_.length && block_columns_ == columns_.length;
    return column_stride == 1 && (block_rows_ == 1 || rows_touch) ? Access::in_place
                                                                  : Access::buffered;
  }

  // The inputs have a buffer each, before those of the links.
  void assign_buffers() {
    const LinkBuffers buffers(chain_);
    for (size_t link = 0; link < chain_.links.size(); ++link) {
      steps_.emplace_back(kernel_for(table_, chain_, chain_.links[link]),
                          (input_count() + buffers.of_link[link]) * buffer_bytes_);
    }
    scratch_bytes_ = (input_count() + buffers.count) * buffer_bytes_;
  }

  // One thread's place in the arrays, and what its buffers hold.
  struct Cursor {
    std::byte* scratch;
    PerArray<std::byte*> planes;   // each array's start for the present outer position
    PerArray<std::byte*> fetched;  // the source of what each input's buffer holds
    PerValue<Stream> values;
    int64_t row = 0;
    int64_t column = 0;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  Grid block_of(int array, const Cursor& at) const {
    const int64_t offset = at.row * rows_.strides[array] + at.column * columns_.strides[array];
    return {at.planes[array] + offset * size_of(view(array).dtype), rows_.strides[array],
            columns_.strides[array]};
  }

  void run_blocks(std::byte* const* starts, int64_t begin, int64_t end) const {
    Cursor at{thread_scratch(scratch_bytes_), PerArray<std::byte*>(input_count() + 1),
              PerArray<std::byte*>(input_count()), PerValue<Stream>(input_count() + steps_.size())};
    int64_t plane = begin / (row_blocks_ * column_blocks_);
    at.row = begin / column_blocks_ % row_blocks_ * block_rows_;
    at.column = begin % column_blocks_ * block_columns_;
    for (int64_t block = begin; block < end; ++plane, at.row = 0) {
      for (int array = 0; array <= input_count(); ++array) {
        const int64_t offset = offset_at(plane, outer_.shape, outer_.strides[array]);
        at.planes[array] = starts[array] + offset * size_of(view(array).dtype);
      }
      for (; at.row < rows_.length && block < end; at.row += block_rows_, at.column = 0) {
        for (; at.column < columns_.length && block < end; at.column += block_columns_, ++block)
          run_block(at);
      }
    }
    if (streamed_) table_.finish_streaming();
  }

  void run_block(Cursor& at) const {
    const int64_t rows = std::min(block_rows_, rows_.length - at.row);
    const int64_t columns = std::min(block_columns_, columns_.length - at.column);
    const bool reshaped = std::exchange(at.rows, rows) != rows || at.columns != columns;
    at.columns = columns;
    const Grid out = block_of(input_count(), at);
    if (copying_) {
      const CopyKernel copy = table_.copies[size_of(chain_.output.dtype)];
      copy(block_of(0, at), streamed_ ? Grid{at.scratch, columns, 1} : out, rows, columns);
      if (streamed_) write_out(at.scratch, out, at);
      return;
    }

    for (int input = 0; input < input_count(); ++input) fetch(input, reshaped, at);
    const bool buffered = access_.back() == Access::buffered;
    std::byte* result = nullptr;
    for (size_t link = 0; link < steps_.size(); ++link) {
      std::array<Stream, kMaxArity> operands;
      for (int position = 0; position < kMaxArity; ++position)
        operands[position] = at.values[chain_.links[link].operands[position]];
      result = link + 1 == steps_.size() && !buffered ? out.data : at.scratch + steps_[link].buffer;
      steps_[link].kernel(operands.data(), result, rows * columns);
      at.values[input_count() + link] = {result, false};
    }
    if (buffered) write_out(result, out, at);
  }

  void write_out(std::byte* buffer, Grid out, const Cursor& at) const {
    const int64_t size = size_of(chain_.output.dtype);
    if (streamed_) {
      table_.stream_rows(buffer, {out.data, out.row_stride * size}, at.rows, at.columns * size);
    } else {
      table_.copies[size]({buffer, at.columns, 1}, out, at.rows, at.columns);
    }
  }

  void fetch(int input, bool reshaped, Cursor& at) const {
    const Grid source = block_of(input, at);
    if (access_[input] == Access::in_place) {
      at.values[input] = {source.data, false};
      return;
    }
    // A broadcast input often gives block after block the same values.
    if (std::exchange(at.fetched[input], source.data) == source.data && !reshaped) return;
    std::byte* buffer = at.scratch + input * buffer_bytes_;
    const int64_t size = size_of(view(input).dtype);
    at.values[input] = {buffer, access_[input] == Access::repeated};
    if (access_[input] == Access::repeated) {
      table_.repeats[size](source.data, buffer);
    } else {
      table_.copies[size](source, {buffer, at.columns, 1}, at.rows, at.columns);
    }
  }

  const Chain& chain_;
  const Kernels& table_ = kernels();
  Traversal outer_;
  Traversal::Axis columns_;
  int transposed_axis_;
  Traversal::Axis rows_;
  bool copying_;
  bool streamed_ = false;
  int64_t block_rows_ = 0;
  int64_t block_columns_ = 0;
  int64_t row_blocks_ = 0;
  int64_t column_blocks_ = 0;
  int64_t buffer_bytes_ = 0;
  int64_t scratch_bytes_ = 0;
  PerArray<Access> access_;  // the inputs', then the output's
  PerValue<Step> steps_;
};

class PlannedChain final : public PreparedKernel {
 public:
  explicit PlannedChain(const Chain& chain)
      : inputs_(chain.inputs.begin(), chain.inputs.end()),
        output_(chain.output),
        chain_{chain.links, inputs_, output_} {}

  void run(std::byte* const* starts) const override { pass_.run(starts); }

 private:
  std::vector<View> inputs_;
  View output_;
  Chain chain_;
  Pass pass_{chain_};
};

}  // namespace

LinkBuffers::LinkBuffers(const Chain& chain) {
  const size_t inputs = chain.inputs.size();
  const int links = static_cast<int>(chain.links.size());
  PerValue<int> last_reader(inputs + links);
  for (int link = 0; link < links; ++link) {
    const Link& reader = chain.links[link];
    for (int at = 0; at < reader.op->fewest_operands; ++at) last_reader[reader.operands[at]] = link;
  }
  PerValue<int> busy_until;
  for (int link = 0; link < links; ++link) {
    const auto buffer = std::ranges::find_if(busy_until, [&](int last) { return last < link; }) -
                        busy_until.begin();
    if (buffer == std::ssize(busy_until)) busy_until.push_back(0);
    busy_until[buffer] = last_reader[inputs + link];
    of_link.push_back(static_cast<int>(buffer));
  }
  count = std::ssize(busy_until);
}

void run_chain(const Chain& chain) {
  if (run_directly(chain)) return;
  PerArray<std::byte*> starts;
  for (const View& input : chain.inputs) starts.push_back(input.data);
  starts.push_back(chain.output.data);
  Pass(chain).run(starts.data());
}

std::unique_ptr<PreparedKernel> prepare_chain(const Chain& chain) {
  if (only_copies(chain)) return prepare_copy(chain.inputs[0], chain.output);
  if (auto small = prepare_small_chain(chain)) return small;
  const int64_t count = chain.output.count();
  if (count > (chain.links.size() > 1 ? kMostPlannedAhead : kSmallCount)) return nullptr;
  return std::make_unique<PlannedChain>(chain);
}

}  // namespace ndb::cpu
