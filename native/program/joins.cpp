#include "program/joins.h"

#include "ops/builder.h"

namespace ndb {
namespace {

// Smaller maps are copied within the first cache, by kernels that expect dense results.
constexpr int64_t kFewestElements = 4096;

// A part with fewer consecutive elements is slower to write in place than to copy.
constexpr int64_t kShortestRun = 256;

bool is_concat(const Step& step) {
  return step.links.empty() && step.node->op == &build::entry<"concat">();
}

int axis_of(const Step& concat, const Plan::Place& result) {
  return normalize_axis(concat.node->attributes.number("axis"), result.shape.size());
}

}  // namespace

// From the last join, since in a dense block that holds the parts of all the others.
Joins::Joins(Plan& plan, Backend& backend) : plan_(plan) {
  if (&backend != &cpu_backend() ||
      std::ranges::none_of(plan.kernels, [&](const auto& each) { return is_concat(each.step); }))
    return;
  views_.resize(plan.storages.size());
  // A value that fusion absorbed has no place, and so no shape.
  for (const Plan::Place& place : plan.places) views_[place.storage] += place.shape.empty() ? 0 : 1;
  for (const auto& [step, packing] : plan.kernels) {
    if (joins_maps(step) ||
        (step.links.empty() && step.node->op->product == ProductKind::convolution))
      free_strides_.insert(step.result);
  }
  find_chain_parts();
  for (size_t kernel = plan.kernels.size(); kernel-- > 0;) {
    const Step& step = plan.kernels[kernel].step;
    if (joins_maps(step) || row_major_.contains(step.result)) place_parts(kernel);
  }
  add_copies();
}

bool Joins::joins_maps(const Step& step) const {
  if (!is_concat(step)) return false;
  const Plan::Place& result = plan_.places[step.result];
  return result.shape.size() > 3 && axis_of(step, result) == 1 && result.strides[1] == 1 &&
         !is_row_major(result.shape, result.strides) && result.shape.product() >= kFewestElements &&
         plan_.storages[result.storage].kind == Plan::Storage::Kind::arena &&
         std::ranges::all_of(step.inputs, [&](int input) {
           return plan_.places[input].dtype == result.dtype && plan_.places[input].shape[1] > 1;
         });
}

void Joins::find_chain_parts() {
  std::vector<int> reads(plan_.storages.size());
  for (const Plan::Kernel& kernel : plan_.kernels) {
    for (const int input : kernel.step.inputs) ++reads[plan_.places[input].storage];
  }
  std::set<int> chains;
  for (const auto& [step, packing] : plan_.kernels) {
    if (!step.links.empty()) chains.insert(step.result);
    const Plan::Place& result = plan_.places[step.result];
    // One that only a join of maps reads can write its channels there, as a convolution does.
    if (!step.links.empty() && step.node != nullptr && reads[result.storage] == 1 &&
        result.shape.size() > 3 && result.strides[1] == 1)
      free_strides_.insert(step.result);
    const auto is_plain = [&](int part) {
      return plan_.places[part].dtype == result.dtype && plan_.places[part].shape.product() > 0;
    };
    if (!is_concat(step) || !is_row_major(result.shape, result.strides) ||
        !std::ranges::all_of(step.inputs, is_plain))
      continue;
    for (const int part : step.inputs) {
      const Plan::Place& place = plan_.places[part];
      if ((chains.contains(part) || row_major_.contains(part)) && reads[place.storage] == 1 &&
          is_row_major(place.shape, place.strides) && place.shape.product() > kFewestElements &&
          place.shape.from(axis_of(step, result)).product() >= kShortestRun) {
        chain_parts_.insert(part);
        row_major_.insert(step.result);
      }
    }
  }
}

bool Joins::is_movable(int value, const Step& join) const {
  const std::set<int>& suited = row_major_.contains(join.result) ? chain_parts_ : free_strides_;
  const int storage = plan_.places[value].storage;
  return suited.contains(value) && !slots_.contains(value) && views_[storage] == 1 &&
         plan_.storages[storage].kind == Plan::Storage::Kind::arena;
}

bool Joins::lies_in_a_row(const Step& join) const {
  std::optional<Slot> next;
  for (const int part : join.inputs) {
    if (!homes_.contains(part)) return false;
    const Slot slot = slots_.at(homes_.at(part));
    if (next && (slot.storage != next->storage || slot.offset != next->offset)) return false;
    const Plan::Place& place = plan_.places[part];
    next = {slot.storage, slot.offset + place.shape[1] * size_of(place.dtype)};
  }
  return true;
}

void Joins::move(int value, Slot slot, const Dims& strides) {
  slots_[value] = slot;
  plan_.places[value].strides = strides;
}

void Joins::place_parts(size_t kernel) {
  Step& join = plan_.kernels[kernel].step;
  joined_.insert(join.result);
  const bool of_maps = !row_major_.contains(join.result);
  if (of_maps && is_movable(join.result, join) && lies_in_a_row(join)) {
    for (int& part : join.inputs) {
      part = homes_.at(part);
      if (copies_.contains(part)) copies_.at(part).due = kernel;
    }
    return move(join.result, slots_.at(join.inputs[0]), plan_.places[join.inputs[0]].strides);
  }
  const Plan::Place whole = plan_.places[join.result];
  Slot slot = slots_.contains(join.result) ? slots_.at(join.result) : Slot{whole.storage, 0};
  for (int& part : join.inputs) {
    const int source = part;
    if (!is_movable(source, join)) {
      Plan::Place copy = plan_.places[source];
      copy.storage = static_cast<int>(plan_.storages.size());
      copy.offset = 0;
      part = static_cast<int>(plan_.places.size());
      plan_.storages.push_back(
          {Plan::Storage::Kind::arena, 0, Type{copy.dtype, copy.shape}.bytes()});
      plan_.places.push_back(copy);
      copies_[part] = {source, kernel};
    }
    move(part, slot, whole.strides);
    if (of_maps) homes_.emplace(source, part);
    const int axis = axis_of(join, whole);
    slot.offset += plan_.places[part].shape[axis] * whole.strides[axis] * size_of(whole.dtype);
  }
}

void Joins::add_copies() {
  std::multimap<size_t, int> by_kernel;
  for (const auto& [place, copy] : copies_) by_kernel.emplace(copy.due, place);
  std::vector<Plan::Kernel> kernels = std::exchange(plan_.kernels, {});
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    for (auto [at, end] = by_kernel.equal_range(kernel); at != end; ++at) {
      const int place = at->second;
      const Link cast{&cast_op(), plan_.places[place].dtype, {0}};
      plan_.kernels.push_back({{nullptr, {copies_.at(place).source}, place, {cast}}});
    }
    plan_.kernels.push_back(std::move(kernels[kernel]));
  }
}

void Joins::merge() {
  for (const auto& [value, slot] : slots_) {
    plan_.places[value].storage = slot.storage;
    plan_.places[value].offset = slot.offset;
  }
  std::erase_if(plan_.kernels,
                [&](const Plan::Kernel& kernel) { return joined_.contains(kernel.step.result); });
}

}  // namespace ndb
