// The stage that runs cheap links a strip at a time: where their operands and results lie.
#include "core/traversal.h"
#include "cpu/strip_steps.h"
#include "cpu/tile_memory.h"

namespace ndb::cpu {
namespace {

// Shorter rows are taken as one line, at the price of copying out what is repeated along them.
constexpr int64_t kLeastRowBytes = 256;
// Prefetched and not yet used, in all arrays together. Less waits for memory; more crowds L1.
constexpr int64_t kBytesAhead = 24576;
// Smaller arrays are in L2, where prefetching costs more than it saves.
constexpr int64_t kLeastPrefetchedBytes = 512 << 10;

// A value has a part for each position of the unrolled axis. The numbers of the parts leave room
// for a reduction's partial results, the second operand of a fold, and what is prefetched.
constexpr int kNumbersPerValue = 4 * kMostWoven;
constexpr int kFirstPartial = kMostWoven;
constexpr int kFirstTail = 2 * kMostWoven;
constexpr int kFirstAhead = 3 * kMostWoven;

// Main memory is faster when each array is reached in short bursts. That repays the jumps of
// shorter strips, if the arrays are too large for the caches and have little work done on them.
constexpr int64_t kShortStripBytes = 256;
constexpr int64_t kMostCachedBytes = int64_t{40} << 20;
constexpr int64_t kMostLinksPerArray = 3;

bool waits_for_memory(const Nest& nest, std::span<const NestLink> links) {
  int64_t arrays = 0;
  int64_t bytes = 0;
  for (const Nest::Value& value : nest.values) {
    if (value.array < 0 || value.trails || value.axes != nest.all_axes()) continue;
    ++arrays;
    bytes += nest.shape.product() * size_of(value.dtype);
  }
  return bytes > kMostCachedBytes && std::ssize(links) <= kMostLinksPerArray * arrays;
}

class StripWriter {
 public:
  StripWriter(TileMemory& memory, std::span<const NestLink> links, size_t first, size_t end)
      : memory_(memory),
        links_(links),
        first_(first),
        end_(end),
        kernels_(*kernels().of(memory.value_of(links[first].value).dtype).nests),
        unrolled_(memory.tiling().unrolled),
        axes_(memory.value_of(links[first].value).axes & ~unrolled_),
        size_(memory.size(links[first].value)),
        strip_bytes_(waits_for_memory(memory.tiling().nest, links)
                         ? std::min(kernels_.strip_bytes, kShortStripBytes)
                         : kernels_.strip_bytes) {}

  void add_to(Schedule& schedule) {
    reach_operands();
    reach_results();
    std::map<int, StripOperand> in_memory;
    for (const auto& [part, reach] : reach_) in_memory[part] = reach.kind;
    std::vector<StripStep> steps = strip_steps(unrolled_links(), in_memory);
    interleave(steps, add_prefetches());
    reach_passing_values(steps);
    number_places(/*moving=*/true);
    const int64_t moving = std::ssize(places_);
    number_places(/*moving=*/false);
    std::vector<StripInstruction> code;
    code.reserve(steps.size());
    for (const StripStep& step : steps) code.push_back(encoded(step));
    schedule.stages.emplace_back([kernel = kernels_.strips, code = std::move(code),
                                  places = std::move(places_), moving, rows = rows_,
                                  columns = columns_, bytes = strip_bytes_](TileState& tile) {
      tile.met_nan |=
          kernel({code.data(), places.data(), std::ssize(places), moving, rows, columns, bytes},
                 tile.bases);
    });
    for (Schedule::Stage& stage : tail_folds_) schedule.stages.push_back(std::move(stage));
  }

 private:
  // How an instruction finds a part that is in memory.
  struct Reach {
    StripPlace place;
    StripOperand kind = StripOperand::array;
    bool moves = true;  // from one strip of a row to the next
    uint16_t number = 0;
  };

  std::span<const NestLink> run() const { return links_.subspan(first_, end_ - first_); }

  Nest::Axes unrolled_in(int value) const { return memory_.value_of(value).axes & unrolled_; }
  int part_count(int value) const { return memory_.count_of(unrolled_in(value)); }
  int part_of(int value, int position) const {
    return value * kNumbersPerValue + position % part_count(value);
  }

  // `step` is in bytes, from one part to the next.
  void reach_parts(int value, Reach reach, int64_t step, int first = 0) {
    for (int position = 0; position < part_count(value); ++position, reach.place.offset += step)
      reach_[part_of(value, position) + first] = reach;
  }

  std::vector<NestLink> unrolled_links() const {
    std::vector<NestLink> list;
    for (const NestLink& link : run()) {
      if (memory_.value_of(link.value).reduced != 0) {
        add_tree(list, link, part_of(link.value, 0), 0, memory_.count_of(unrolled_));
        continue;
      }
      for (int position = 0; position < part_count(link.value); ++position) {
        NestLink& own = list.emplace_back(link);
        own.value = part_of(link.value, position);
        for (int& operand : own.operands) operand = part_of(operand, position);
      }
    }
    return list;
  }

  // The pairwise reduction of some positions. Gives the part that has it.
  int add_tree(std::vector<NestLink>& list, const NestLink& link, int result, int first,
               int count) const {
    if (count == 1) return part_of(link.operands[0], first);
    const int half = count > 2 ? 2 : 1;
    const int partial = part_of(link.value, 0) + kFirstPartial;
    const int left = add_tree(list, link, partial, first, half);
    const int right = add_tree(list, link, partial + 1, first + half, count - half);
    list.push_back({result, {left, right}, link.cheap});
    return result;
  }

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
    const int64_t least_bytes = is_cheap ? 8 * kLeastRowBytes : kLeastRowBytes;
    const bool in_place =
        planes.shape.empty() && (rows.length == 1 || columns.length * size_ >= least_bytes) &&
        std::ranges::all_of(columns.strides, [](int64_t step) { return step == 0 || step == 1; });
    rows_ = in_place ? rows.length : 1;
    columns_ = memory_.count_of(axes_) / rows_;
    for (size_t at = 0; at < outside.size(); ++at) {
      const int value = outside[at];
      const bool scalar = in_place ? columns.strides[at] == 0 : memory_.is_uniform(value, axes_);
      const Place place = in_place || scalar ? memory_[value].place
                                             : memory_.spread(value, axes_ | unrolled_in(value));
      reach_parts(value,
                  {{place.base, place.offset, in_place ? rows.strides[at] * size_ : 0},
                   scalar ? StripOperand::scalar : StripOperand::array,
                   !scalar},
                  place.strides.back() * size_);
    }
  }

  void reach_results() {
    const auto has_tails = [&](const NestLink& link) {
      return may_fold(link.value) && line_bytes() % strip_bytes_ != 0;
    };
    if (rows_ == 1 && std::ranges::any_of(run(), has_tails)) cut_into_lines();
    for (const NestLink& link : run()) {
      if (memory_.value_of(link.value).array < 0 && memory_[link.value].last_reader < end_)
        continue;
      const Place place = memory_.place_result(link.value);
      if (may_fold(link.value) && (!has_tails(link) || columns_ * size_ == line_bytes())) {
        reach_groups(link.value, place);
      } else {
        reach_parts(link.value, {{place.base, place.offset, columns_ * size_}},
                    rows_ * columns_ * size_);
      }
    }
  }

  int64_t line_bytes() const { return memory_.extent(memory_.tiling().lane()) * size_; }

  void cut_into_lines() {
    rows_ = columns_ * size_ / line_bytes();
    columns_ /= rows_;
    for (auto& [part, reach] : reach_) reach.place.row_bytes = reach.moves ? line_bytes() : 0;
  }

  // Terms that only a sum along the lanes reads are added up while they are in registers.
  bool may_fold(int value) {
    const NestLink& reader = links_[memory_[value].last_reader];
    const Nest::Value& terms = memory_.value_of(value);
    const Nest::Value& sum = memory_.value_of(reader.value);
    const auto reads = [&](const NestLink& link) {
      return std::ranges::count(link.operands, value) > 0;
    };
    return terms.array < 0 && sum.reduced == axis_bit(memory_.tiling().lane()) &&
           reducer_of(*sum.op) == Reducer::sum && reader.terms == SumOf::elements &&
           terms.axes == (sum.axes | sum.reduced) && line_bytes() >= strip_bytes_ &&
           std::ranges::count_if(links_, reads) == 1;
  }

  // Each strip of a line leaves a group, and so does its tail.
  void reach_groups(int value, Address groups) {
    const int64_t strip_bytes = strip_bytes_;
    memory_[value].folded_length = divide_up(line_bytes(), strip_bytes) * kGroupBytes / size_;
    const int64_t row_bytes = divide_up(columns_ * size_, strip_bytes) * kGroupBytes;
    reach_parts(value, {{groups.base, groups.offset, row_bytes}, StripOperand::array, false},
                rows_ * row_bytes);
    const int64_t rest = line_bytes() % strip_bytes;
    const int64_t lines = rows_ * part_count(value);
    const Address tails = rest > 0 ? memory_.take(value, lines * strip_bytes) : groups;
    reach_parts(value, {{tails.base, tails.offset, strip_bytes}, StripOperand::array, false},
                rows_ * strip_bytes, kFirstTail);
    if (rest == 0) return;
    tail_folds_.emplace_back([=, fold = kernels_.folds[static_cast<int>(Reducer::sum)],
                              length = rest / size_](TileState& tile) {
      for (int64_t line = 1; line <= lines; ++line) {
        fold(tails.in(tile) + line * strip_bytes - rest, length,
             groups.in(tile) + line * row_bytes - kGroupBytes);
      }
    });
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
    if (step.form.op == StripOp::store && reach_.contains(step.values[0] + kFirstTail) &&
        step.values[0] % kNumbersPerValue < kMostWoven) {
      step = {{StripOp::fold, StripOp::none, {StripOperand::array, StripOperand::array}},
              {step.values[0], step.values[0] + kFirstTail}};
    }
    StripInstruction instruction{
        static_cast<uint16_t>(std::ranges::find(kStripForms, step.form) - kStripForms.begin()), {}};
    for (size_t at = 0; at < step.values.size(); ++at)
      instruction.operands[at] = reach_.at(step.values[at]).number;
    if (instruction.form == kStripForms.size() || places_.size() > kMostStripPlaces)
      fail(NDB_INTERNAL_ERROR, "a strip has no such instruction");
    return instruction;
  }

  // Strips reach each array in bursts, between which the processor would fetch nothing.
  std::vector<StripStep> add_prefetches() {
    const Nest& nest = memory_.tiling().nest;
    std::vector<StripStep> steps;
    if (nest.shape.product() * size_ < kLeastPrefetchedBytes) return steps;
    for (const auto& [part, reach] : reach_) {
      const int value = part / kNumbersPerValue;
      const auto reads = [&](const NestLink& link) {
        return link.value == value || std::ranges::count(link.operands, value) > 0;
      };
      const Nest::Value& array = nest.values[value];
      if (reach.place.base != Address::kScratch && reach.moves && !array.trails &&
          array.axes == nest.all_axes() && std::ranges::none_of(links_.first(first_), reads))
        steps.push_back(
            {{StripOp::prefetch, StripOp::none, {StripOperand::array}}, {part + kFirstAhead}});
    }
    for (const StripStep& step : steps) {
      Reach& ahead = reach_[step.values[0]] = reach_.at(step.values[0] - kFirstAhead);
      ahead.place.offset +=
          std::clamp(kBytesAhead / std::ssize(steps), 2 * kStripBytes, 8 * kStripBytes);
    }
    for (const auto& [value, slabs] : memory_.fetched_by(first_)) {
      const int64_t row_bytes = columns_ * memory_.size(value);
      for (int slab = 0; slab < slabs; ++slab) {
        const int ahead = part_of(value, 0) + kFirstAhead + slab;
        reach_[ahead] = {
            {memory_.array_of(value).base, (slabs + slab) * rows_ * row_bytes, row_bytes}};
        steps.push_back({{StripOp::prefetch, StripOp::none, {StripOperand::array}}, {ahead}});
      }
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
  Nest::Axes unrolled_;
  Nest::Axes axes_;  // without that
  int64_t size_;
  int64_t strip_bytes_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::map<int, Reach> reach_;
  std::vector<StripPlace> places_;
  std::vector<Schedule::Stage> tail_folds_;
};

}  // namespace

void add_strips(Schedule& schedule, TileMemory& memory, std::span<const NestLink> links,
                size_t first, size_t end) {
  StripWriter(memory, links, first, end).add_to(schedule);
}

}  // namespace ndb::cpu
