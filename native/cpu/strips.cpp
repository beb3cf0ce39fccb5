// The stage that runs cheap links a strip at a time: where their operands and results lie.
#include "core/traversal.h"
#include "cpu/strip_steps.h"
#include "cpu/tile_memory.h"

namespace ndb::cpu {
namespace {

// Shorter rows are taken as one line, at the price of copying out what is repeated along them.
constexpr int64_t kLeastRowBytes = 512;
// Prefetched and not yet used, in all arrays together. Less waits for memory; more crowds L1.
constexpr int64_t kBytesAhead = 24576;
// Smaller arrays are in L2, where prefetching costs more than it saves.
constexpr int64_t kLeastPrefetchedBytes = 512 << 10;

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
    std::map<int, StripOperand> in_memory;
    for (const auto& [value, reach] : reach_) in_memory[value] = reach.kind;
    std::vector<StripStep> steps = strip_steps(run(), in_memory);
    interleave(steps, add_prefetches());
    reach_passing_values(steps);
    number_places(/*moving=*/true);
    const int64_t moving = std::ssize(places_);
    number_places(/*moving=*/false);
    std::vector<StripInstruction> code;
    for (const StripStep& step : steps) code.push_back(encoded(step));
    return [kernel = kernels_.strips, code = std::move(code), places = std::move(places_),
            moving, rows = rows_, columns = columns_](TileState& tile) {
      tile.met_nan |=
          kernel({code.data(), places.data(), std::ssize(places), moving, rows, columns}, tile.bases);
    };
  }

 private:
  // How an instruction finds a value that is in memory.
  struct Reach {
    StripPlace place;
    StripOperand kind = StripOperand::array;
    bool moves = true;  // from one strip of a row to the next
    bool folds = false;
    uint16_t number = 0;
  };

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
      reach_[value] = {{place.base, place.offset, in_place ? rows.strides[at] * size_ : 0},
                       scalar ? StripOperand::scalar : StripOperand::array, !scalar};
    }
    rows_ = in_place ? rows.length : 1;
    columns_ = memory_.count_of(axes_) / rows_;
  }

  void reach_results() {
    for (const NestLink& link : run()) {
      TileMemory::State& state = memory_[link.value];
      if (memory_.value_of(link.value).array < 0 && state.last_reader < end_) continue;
      const Place place = memory_.place_result(link.value);
      if (folds(link.value)) state.folded = kernels_.strip_bytes / kGroupBytes;
      reach_[link.value] = {{place.base, place.offset, columns_ * size_ / state.folded},
                            StripOperand::array, state.folded == 1, state.folded > 1};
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

  // Of each other value that is stored, only the present strip is kept.
  void reach_passing_values(std::span<const StripStep> steps) {
    std::map<int, size_t> last_use;
    for (size_t at = 0; at < steps.size(); ++at) {
      for (const int value : steps[at].values) last_use[value] = at;
    }
    std::vector<size_t> busy_until;
    for (size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].form.op != StripOp::store || reach_.contains(steps[at].values[0])) continue;
      const auto is_free = [&](size_t last) { return last < at; };
      const size_t room = std::ranges::find_if(busy_until, is_free) - busy_until.begin();
      if (room == busy_until.size()) busy_until.push_back(0);
      busy_until[room] = last_use[steps[at].values[0]];
      reach_[steps[at].values[0]] = {
          {Address::kScratch, memory_.strip_room(room).offset}, StripOperand::array, false};
    }
  }

  void number_places(bool moving) {
    for (auto& [value, reach] : reach_) {
      if (reach.moves != moving) continue;
      reach.number = places_.size();
      places_.push_back(reach.place);
    }
  }

  StripInstruction encoded(StripStep step) const {
    if (step.form.op == StripOp::store && reach_.at(step.values[0]).folds)
      step.form.op = StripOp::fold;
    StripInstruction instruction{
        static_cast<uint16_t>(std::ranges::find(kStripForms, step.form) - kStripForms.begin()), {}};
    for (size_t at = 0; at < step.values.size(); ++at)
      instruction.operands[at] = reach_.at(step.values[at]).number;
    if (instruction.form == kStripForms.size() || places_.size() > kMostStripPlaces)
      fail(NDB_INTERNAL_ERROR, "a strip has no such instruction");
    return instruction;
  }

  // Strips reach each array in bursts, between which the processor would fetch nothing. What lies
  // ahead of a value has the complement of its number.
  std::vector<StripStep> add_prefetches() {
    const Nest& nest = memory_.tiling().nest;
    std::vector<StripStep> steps;
    if (nest.shape.product() * size_ < kLeastPrefetchedBytes) return steps;
    for (const auto& [value, reach] : reach_) {
      const auto reads = [&, own = value](const NestLink& link) {
        return link.value == own || std::ranges::count(link.operands, own) > 0;
      };
      const Nest::Value& array = nest.values[value];
      if (reach.place.base != Address::kScratch && reach.moves && !array.trails &&
          array.axes == nest.all_axes() && std::ranges::none_of(links_.first(first_), reads))
        steps.push_back({{StripOp::prefetch, StripOp::none, {StripOperand::array}}, {~value}});
    }
    for (const StripStep& step : steps) {
      Reach& ahead = reach_[step.values[0]] = reach_.at(~step.values[0]);
      ahead.place.offset +=
          std::clamp(kBytesAhead / std::ssize(steps), 2 * kStripBytes, 8 * kStripBytes);
    }
    return steps;
  }

  static void interleave(std::vector<StripStep>& steps, std::span<const StripStep> prefetches) {
    const int64_t length = std::ssize(steps);
    const int64_t count = std::ssize(prefetches);
    for (int64_t at = count - 1; at >= 0; --at)
      steps.insert(steps.begin() + at * length / count, prefetches[at]);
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
  std::map<int, Reach> reach_;
  std::vector<StripPlace> places_;
};

}  // namespace

Schedule::Stage strips_for(TileMemory& memory, std::span<const NestLink> links, size_t first,
                           size_t end) {
  return StripWriter(memory, links, first, end).stage();
}

}  // namespace ndb::cpu
