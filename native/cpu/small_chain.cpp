// A program's small chain. It is one block, and each value's kernel and place are chosen once.
#include "core/host_memory.h"
#include "core/traversal.h"
#include "cpu/chain.h"

namespace ndb::cpu {
namespace {

class SmallChain final : public PreparedKernel {
 public:
  // Gives false if the chain needs a plan.
  bool prepare(const Chain& chain) {
    count_ = consecutive_count(chain.output);
    if (count_ == 0 || count_ > kSmallCount || chain.inputs.size() > kMostSmallValues) return false;
    rows_ = length_from_end(chain.output, 2);
    columns_ = length_from_end(chain.output, 1);
    output_ = static_cast<int>(chain.inputs.size());
    numbers_.reserve(chain.inputs.size());  // places point into it
    std::vector<Place> places;
    for (int input = 0; input < output_; ++input) {
      const std::optional<Place> place = place_input(input, chain.inputs[input]);
      if (!place) return false;
      places.push_back(*place);
    }
    place_links(chain, places);
    return room_bytes_ <= kSmallBytes;
  }

  void run(std::byte* const* starts) const override {
    alignas(kAlignment) std::array<std::byte, kStackBytes> stack;
    std::byte* const room = room_bytes_ <= kStackBytes ? stack.data() : thread_scratch(kSmallBytes);
    for (const Repeat& each : repeats_) each.kernel(starts[each.input], room + each.offset);
    for (const Gather& each : gathers_) {
      each.kernel({starts[each.input], each.row_stride, each.column_stride},
                  {room + each.offset, columns_, 1}, rows_, columns_);
    }
    for (const Step& step : steps_) {
      std::array<Stream, kMaxArity> operands;
      for (int at = 0; at < step.arity; ++at) {
        const Place& place = step.operands[at];
        operands[at].data = place.input >= 0          ? starts[place.input]
                            : place.number != nullptr ? place.number
                                                      : room + place.offset;
        operands[at].repeated = place.repeated;
      }
      step.kernel(operands.data(), &step == &steps_.back() ? starts[output_] : room + step.offset,
                  count_);
    }
  }

 private:
  // The thread's scratch memory takes as long to find as a tiny chain does to run.
  static constexpr int64_t kStackBytes = 2048;

  // An input that is read where it lies, a number, or else an offset in the run's room.
  struct Place {
    const std::byte* number = nullptr;
    int32_t offset = 0;
    int16_t input = -1;
    bool repeated = false;
  };
  struct alignas(kAlignment) Number {
    std::array<std::byte, kRepeatedBytes> bytes;
  };
  struct Repeat {
    RepeatKernel kernel;
    int input;
    int32_t offset;
  };
  struct Gather {
    CopyKernel kernel;
    int input;
    int32_t offset;
    int64_t row_stride, column_stride;
  };
  struct Step {
    MapKernel kernel;
    int arity;
    int32_t offset;
    std::array<Place, kMaxArity> operands;
  };

  int32_t take(int64_t bytes) {
    return static_cast<int32_t>(
        std::exchange(room_bytes_, room_bytes_ + round_up(bytes, kAlignment)));
  }

  std::optional<Place> place_input(int input, const View& view) {
    const int64_t size = size_of(view.dtype);
    const int64_t given = consecutive_count(view);
    if (given == 1 && view.data != nullptr) {
      std::byte* repeated = numbers_.emplace_back().bytes.data();
      table_.repeats[size](view.data, repeated);
      return Place{.number = repeated, .repeated = true};
    }
    if (given == count_) return Place{.input = static_cast<int16_t>(input)};
    if (given == 1) {
      repeats_.push_back({table_.repeats[size], input, take(kRepeatedBytes)});
      return Place{.offset = repeats_.back().offset, .repeated = true};
    }
    if (rows_ * columns_ != count_) return std::nullopt;
    gathers_.push_back({table_.copies[size], input, take(count_ * size), stride_from_end(view, 2),
                        stride_from_end(view, 1)});
    return Place{.offset = gathers_.back().offset};
  }

  void place_links(const Chain& chain, std::vector<Place>& places) {
    const std::span<const Link> links = chain.links;
    const LinkBuffers buffers(chain);
    const int64_t bytes = round_up(count_ * int64_t{sizeof(double)}, kAlignment);
    const int64_t first = take(links.size() > 1 ? buffers.count * bytes : 0);
    for (size_t at = 0; at < links.size(); ++at) {
      Step step{kernel_for(table_, chain, links[at]),
                links[at].op->fewest_operands,
                static_cast<int32_t>(first + buffers.of_link[at] * bytes),
                {}};
      for (int position = 0; position < step.arity; ++position)
        step.operands[position] = places[links[at].operands[position]];
      steps_.push_back(step);
      places.push_back({.offset = step.offset});
    }
  }

  const Kernels& table_ = kernels();
  int64_t count_ = 0;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t room_bytes_ = 0;
  int output_ = 0;
  std::vector<Number> numbers_;
  std::vector<Repeat> repeats_;
  std::vector<Gather> gathers_;
  std::vector<Step> steps_;
};

}  // namespace

std::unique_ptr<PreparedKernel> prepare_small_chain(const Chain& chain) {
  auto prepared = std::make_unique<SmallChain>();
  return prepared->prepare(chain) ? std::move(prepared) : nullptr;
}

}  // namespace ndb::cpu
