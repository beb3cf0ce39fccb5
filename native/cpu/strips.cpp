// Turns a run of cheap links into instructions for a strip, which holds one value at a time.
#include "core/traversal.h"
#include "cpu/tile_memory.h"

namespace ndb::cpu {
namespace {

// Shorter rows are taken as one line, at the price of copying out what is repeated along them.
constexpr int64_t kLeastRowBytes = 512;
// Prefetched and not yet used, in all arrays together. Less waits for memory; more crowds L1.
constexpr int64_t kBytesAhead = 24576;
// Smaller arrays are in L2, where prefetching costs more than it saves.
constexpr int64_t kLeastPrefetchedBytes = 512 << 10;
constexpr int64_t kManyReads = 4;

StripOp reversed(StripOp op) {
  if (op == StripOp::subtract) return StripOp::subtract_from;
  return op == StripOp::divide ? StripOp::divide_into : op;
}

class StripWriter {
 public:
  StripWriter(TileMemory& memory, std::span<const NestLink> links, size_t first, size_t end)
      : memory_(memory),
        links_(links),
        first_(first),
        end_(end),
        kernels_(*kernels().of(memory.value_of(links[first].value).dtype).nests),
        axes_(memory.value_of(links[first].value).axes),
        size_(memory.size(links[first].value)) {}

  Schedule::Stage stage() {
    reach_operands();
    reach_results();
    const std::vector<StripInstruction> prefetches = list_prefetches();
    align_operands();
    for (size_t at = first_; at < end_; ++at) add_link(at);
    interleave(prefetches);
    return [kernel = kernels_.strips, code = std::move(code_), rows = rows_,
            columns = columns_](TileState& tile) {
      tile.met_nan |= kernel({code.data(), code.data() + code.size(), rows, columns}, tile.bases);
    };
  }

 private:
  std::span<const NestLink> run() const { return links_.subspan(first_, end_ - first_); }

  void reach_operands() {
    std::vector<int> outside;
    std::vector<View> views;
    for (const NestLink& link : run()) {
      for (const int operand : link.operands) {
        if (std::ranges::count(run(), operand, &NestLink::value) > 0) continue;
        outside.push_back(operand);
        views.push_back(memory_.view_of(memory_.along_lanes(operand).strides, axes_));
      }
    }
    Traversal planes(views, memory_.view_of(memory_.dense(axes_), axes_));
    const Traversal::Axis columns = planes.take_last();
    const Traversal::Axis rows = planes.take_last();
    // A row that is an input is copied out once for many tiles.
    bool is_cheap = true;
    for (size_t at = 0; at < outside.size(); ++at) {
      const bool is_row = rows.strides[at] == 0 && memory_.value_of(outside[at]).op == nullptr;
      is_cheap &= is_row || rows.strides[at] == columns.strides[at] * columns.length;
    }
    const int64_t least_bytes = is_cheap ? 4 * kLeastRowBytes : kLeastRowBytes;
    const bool in_place =
        planes.shape.empty() && (rows.length == 1 || columns.length * size_ >= least_bytes) &&
        std::ranges::all_of(columns.strides, [](int64_t step) { return step == 0 || step == 1; });
    for (size_t at = 0; at < outside.size(); ++at) {
      const int value = outside[at];
      const bool scalar = in_place ? columns.strides[at] == 0 : memory_.is_scalar(value);
      const Place place = in_place || scalar ? memory_[value].place : memory_.spread(value, axes_);
      reach_[value] = {code_of(StripOp::load, scalar), place.base, place.offset,
                       in_place ? rows.strides[at] * size_ : 0, scalar ? 0 : -1};
    }
    rows_ = in_place ? rows.length : 1;
    columns_ = memory_.count_of(axes_) / rows_;
  }

  // Before any strip's own room is freed, which a whole tile must not share.
  void reach_results() {
    for (const NestLink& link : run()) {
      TileMemory::State& state = memory_[link.value];
      if (memory_.value_of(link.value).array < 0 && state.last_reader < end_) continue;
      const Place place = memory_.place_result(link.value);
      if (folds(link.value)) state.folded = kernels_.strip_bytes / kGroupBytes;
      reach_[link.value] = {0, place.base, place.offset, columns_ * size_ / state.folded,
                            state.folded > 1 ? 0 : -1};
    }
  }

  // Terms that only a sum along the lanes reads are added up while they are in registers.
  bool folds(int value) {
    const int lane = memory_.tiling().lane();
    const NestLink& reader = links_[memory_[value].last_reader];
    const Nest::Value& sum = memory_.value_of(reader.value);
    const auto reads = [&](const NestLink& link) {
      return std::ranges::count(link.operands, value) > 0;
    };
    return memory_.value_of(value).array < 0 && sum.reduced == axis_bit(lane) &&
           reducer_of(*sum.op) == Reducer::sum && reader.terms == NestLink::Terms::elements &&
           axes_ == (sum.axes | sum.reduced) && memory_.extent(lane) * size_ % kStripBytes == 0 &&
           std::ranges::count_if(links_, reads) == 1;
  }

  void emit(StripOp op, int value) {
    code_.push_back(reach_.at(value));
    code_.back().code += code_of(op);
  }

  static bool swaps(const NestLink& link, int held) {
    return link.operands.size() == 2 && link.operands[0] != held && link.operands[1] == held;
  }

  // Whether the link after the one that gives this value reads it from memory.
  static bool loads(const NestLink& link, int held) {
    const bool is_taken = link.operands[0] == held || swaps(link, held);
    return std::ranges::count(link.operands, held) > (is_taken ? 1 : 0);
  }

  void add_link(size_t at) {
    const NestLink& link = links_[at];
    const std::vector<int>& operands = link.operands;
    const StripOp op = link.cheap.value_or(StripOp::keep);
    const int held = at > first_ ? links_[at - 1].value : -1;
    if (swaps(link, held)) {
      emit(reversed(op), operands[0]);
    } else {
      if (operands[0] != held) emit(StripOp::load, operands[0]);
      for (size_t position = 1; position < operands.size(); ++position)
        emit(position == 1 ? op : StripOp::choose, operands[position]);
      if (operands.size() == 1 && op != StripOp::keep) code_.push_back({code_of(op)});
    }
    for (const int operand : operands) {
      if (std::ranges::count(passing_, operand) > 0) memory_.release(operand, at + 1);
    }
    if (!reach_.contains(link.value)) {
      if (memory_[link.value].last_reader == at + 1 && !loads(links_[at + 1], link.value)) return;
      reach_[link.value] = {0, Address::kScratch, memory_.take(link.value, kStripBytes).offset};
      passing_.push_back(link.value);
    }
    emit(memory_[link.value].folded > 1 ? StripOp::fold : StripOp::store, link.value);
  }

  // An input that is read again and again may straddle cache lines, which halves each load's speed.
  void align_operands() {
    for (auto& [value, reach] : reach_) {
      if (memory_.value_of(value).op != nullptr || !is_in_array(reach)) continue;
      const auto reads = [&, own = value](const NestLink& link) {
        return std::ranges::count(link.operands, own) > 0;
      };
      if (std::ranges::count_if(run(), reads) < kManyReads) continue;
      emit(StripOp::load, value);
      reach = {0, Address::kScratch, memory_.take(value, kStripBytes).offset};
      emit(StripOp::store, value);
    }
  }

  static bool is_in_array(const StripInstruction& reach) {
    return reach.base != Address::kScratch && reach.column_mask != 0;
  }

  // Strips reach each array in bursts, between which the processor would fetch nothing.
  std::vector<StripInstruction> list_prefetches() const {
    const Nest& nest = memory_.tiling().nest;
    std::vector<StripInstruction> list;
    if (nest.shape.product() * size_ < kLeastPrefetchedBytes) return list;
    for (const auto& [value, reach] : reach_) {
      const auto reads = [&, own = value](const NestLink& link) {
        return link.value == own || std::ranges::count(link.operands, own) > 0;
      };
      const Nest::Value& array = nest.values[value];
      if (is_in_array(reach) && !array.trails && array.axes == nest.all_axes() &&
          std::ranges::none_of(links_.first(first_), reads))
        list.push_back({code_of(StripOp::prefetch), reach.base, 0, reach.row_bytes, -1});
    }
    for (StripInstruction& each : list)
      each.offset = std::clamp(kBytesAhead / std::ssize(list), 2 * kStripBytes, 8 * kStripBytes);
    return list;
  }

  void interleave(std::span<const StripInstruction> prefetches) {
    const int64_t length = std::ssize(code_);
    const int64_t count = std::ssize(prefetches);
    for (int64_t at = count - 1; at >= 0; --at) {
      auto place = code_.begin() + at * length / count;
      while (place->code / 2 == code_of(StripOp::choose) / 2) --place;
      code_.insert(place, prefetches[at]);
    }
  }

  TileMemory& memory_;
  std::span<const NestLink> links_;
  size_t first_;
  size_t end_;
  const NestKernels& kernels_;
  Nest::Axes axes_;
  int64_t size_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::map<int, StripInstruction> reach_;  // how an instruction finds each value that is in memory
  std::vector<int> passing_;               // the values of which only the present strip is kept
  std::vector<StripInstruction> code_;
};

}  // namespace

Schedule::Stage strips_for(TileMemory& memory, std::span<const NestLink> links, size_t first,
                           size_t end) {
  return StripWriter(memory, links, first, end).stage();
}

}  // namespace ndb::cpu
