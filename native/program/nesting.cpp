#include "program/nesting.h"

#include <map>

#include "ops/builder.h"
#include "ops/nest.h"

namespace ndb {
namespace {

// In elements. A smaller value stays in L1 anyway, and takes less time than a nest does to plan.
constexpr int64_t kLargestApart = 4096;
// More values make a tile's buffers spill out of cache.
constexpr size_t kMostNestValues = 256;
// Kernels that a nest may pass over to reach one that joins it.
constexpr size_t kMostPassed = 12;

constexpr int64_t kUnmapped = -1;

bool finds_position(const Op* op) {
  return op == &build::entry<"argmax">() || op == &build::entry<"argmin">();
}

bool is_reduction(const Plan& plan, const Step& step) {
  using build::entry;
  if (!step.links.empty() || step.nest) return false;
  const Op* op = step.node->op;
  if (finds_position(op)) return is_float(plan.places[step.inputs[0]].dtype);
  return (op == &entry<"sum">() || op == &entry<"prod">() || op == &entry<"max">() ||
          op == &entry<"min">()) &&
         is_float(plan.places[step.result].dtype) &&
         plan.places[step.inputs[0]].dtype == plan.places[step.result].dtype;
}

// The place whose shape a chain or a reduction runs over.
const Plan::Place& domain_of(const Plan& plan, const Step& step) {
  return plan.places[step.links.empty() ? step.inputs[0] : step.result];
}

// A nest as it grows. The first step sets its axes.
class Group {
 public:
  Group(const Plan& plan, const Graph& graph, const Plan::Place& domain)
      : plan_(&plan), graph_(&graph) {
    for (const int64_t axis : memory_order(domain.strides)) {
      if (domain.shape[axis] > 1) nest_.shape.push_back(domain.shape[axis]);
    }
  }

  // After false, the group is spoilt.
  bool add(const Step& step) {
    const Plan::Place& domain = domain_of(*plan_, step);
    const std::optional<Dims> axes = axes_for(step, domain);
    if (!axes) return false;
    std::vector<int> values;
    for (const int input : step.inputs) {
      values.push_back(value_for(input, *axes));
      if (values.back() < 0) return false;
      ++reads_[plan_->places[input].storage];
    }
    if (step.links.empty()) return add_reduction(step, values[0], *axes);
    for (const Link& link : step.links) {
      Nest::Value value{link.op, link.dtype, set_of(*axes)};
      for (int at = 0; at < link.op->fewest_operands; ++at)
        value.operands[at] = values[link.operands[at]];
      values.push_back(append(value, -1));
    }
    set_result(step.result, *axes);
    return nest_.values.size() <= kMostNestValues;
  }

  // Whether the step reads a result of the group, or a large input of it.
  bool feeds(const Step& step) const {
    return std::ranges::any_of(step.inputs, [&](int input) {
      const Plan::Place& place = plan_->places[input];
      return writes(place.storage) ||
             (reads_.contains(place.storage) &&
              plan_->storages[place.storage].bytes > kLargestApart * size_of(place.dtype));
    });
  }

  bool writes(int storage) const {
    return std::ranges::any_of(results_, [&](int value) { return at(value).storage == storage; });
  }

  int64_t op_count() const {
    return std::ranges::count_if(nest_.values, [](const auto& each) { return each.op != nullptr; });
  }

  // `reads` counts each storage's readers in the whole plan.
  Step as_step(const Graph::Node* node, std::span<const int> reads) const {
    Step step{node, {}, -1};
    auto nest = std::make_shared<Nest>(nest_);
    int arrays = 0;
    for (size_t value = 0; value < places_.size(); ++value) {
      if (nest->values[value].op != nullptr) continue;
      nest->values[value].array = arrays++;
      step.inputs.push_back(places_[value]);
      const Plan::Place& own = plan_->places[places_[value]];
      nest->values[value].trails = std::ranges::any_of(places_, [&](int other) {
        return other >= 0 && plan_->places[other].storage == own.storage &&
               plan_->places[other].offset > own.offset;
      });
      for (int other = 0; other < std::ssize(places_); ++other) {
        if (places_[other] >= 0 && at(other).storage == own.storage &&
            at(other).dtype == own.dtype && at(other).offset == own.offset + size_of(own.dtype) &&
            nest->values[other].strides == nest->values[value].strides)
          nest->values[value].next = other;
      }
    }
    for (const int value : results_) {
      const int storage = at(value).storage;
      const auto inside = reads_.find(storage);
      if (plan_->storages[storage].kind == Plan::Storage::Kind::arena && inside != reads_.end() &&
          inside->second == reads[storage])
        continue;
      nest->values[value].array = arrays++;
      (step.result < 0 ? step.result : step.more_results.emplace_back()) = places_[value];
    }
    step.nest = std::move(nest);
    return step;
  }

 private:
  const Plan::Place& at(int value) const { return plan_->places[places_[value]]; }

  static Nest::Axes set_of(const Dims& axes) {
    Nest::Axes set = 0;
    for (const int64_t axis : axes) set |= axis == kUnmapped ? 0 : axis_bit(axis);
    return set;
  }

  // The nest's axis for each of the step's. The results that it reads decide some, and the others
  // take any that is long enough.
  std::optional<Dims> axes_for(const Step& step, const Plan::Place& domain) const {
    Dims axes = Dims::filled(domain.shape.size(), kUnmapped);
    const auto take_first = [&](int64_t own, const auto& suits) {
      for (int axis = 0; axis < nest_.shape.size() && axes[own] == kUnmapped; ++axis) {
        if (nest_.shape[axis] == domain.shape[own] && !axes.contains(axis) && suits(axis))
          axes[own] = axis;
      }
    };
    for (const int input : step.inputs) {
      const Plan::Place& place = plan_->places[input];
      const int skipped = axes.size() - place.shape.size();
      for (const int result : results_) {
        if (at(result).storage != place.storage) continue;
        for (int own = 0; own < place.shape.size(); ++own) {
          if (place.shape[own] == 1 || place.strides[own] == 0) continue;
          take_first(skipped + own, [&](int axis) {
            return nest_.values[result].strides[axis] == place.strides[own];
          });
        }
      }
    }
    for (const int64_t own : memory_order(domain.strides)) {
      take_first(own, [](int) { return true; });
      if (axes[own] == kUnmapped && domain.shape[own] != 1) return std::nullopt;
    }
    return axes;
  }

  Dims strides_of(const Plan::Place& place, const Dims& axes) const {
    Dims strides = Dims::filled(nest_.shape.size(), 0);
    const int skipped = axes.size() - place.shape.size();
    for (int own = 0; own < place.shape.size(); ++own) {
      if (place.shape[own] > 1) strides[axes[skipped + own]] = place.strides[own];
    }
    return strides;
  }

  // Negative for a view that takes a result's elements to other positions.
  int value_for(int input, const Dims& axes) {
    const Plan::Place& place = plan_->places[input];
    Nest::Value value{.op = nullptr, .dtype = place.dtype, .strides = strides_of(place, axes)};
    for (int known = 0; known < std::ssize(places_); ++known) {
      if (places_[known] >= 0 && at(known).storage == place.storage &&
          at(known).offset == place.offset && at(known).dtype == place.dtype &&
          nest_.values[known].strides == value.strides)
        return known;
    }
    if (writes(place.storage)) return -1;
    for (int axis = 0; axis < nest_.shape.size(); ++axis)
      value.axes |= value.strides[axis] != 0 ? axis_bit(axis) : 0;
    const Plan::Storage& storage = plan_->storages[place.storage];
    if (storage.kind == Plan::Storage::Kind::constant)
      value.number = number_in(graph_->values[storage.where]);
    return append(value, input);
  }

  int append(const Nest::Value& value, int place) {
    nest_.values.push_back(value);
    places_.push_back(place);
    return static_cast<int>(places_.size()) - 1;
  }

  void set_result(int place, const Dims& axes) {
    places_.back() = place;
    nest_.values.back().strides = strides_of(plan_->places[place], axes);
    results_.push_back(static_cast<int>(places_.size()) - 1);
  }

  bool add_reduction(const Step& step, int operand, const Dims& axes) {
    const Plan::Place& result = plan_->places[step.result];
    const Dims given = normalize_axes(
        step.node->attributes.list(finds_position(step.node->op) ? "axis" : "axes"), axes.size());
    Nest::Value value{step.node->op, result.dtype, 0, 0, {operand}};
    Dims kept;
    for (int own = 0; own < axes.size(); ++own) {
      if (!given.contains(own)) {
        kept.push_back(axes[own]);
        continue;
      }
      if (result.shape.size() == axes.size()) kept.push_back(kUnmapped);
      if (axes[own] == kUnmapped) continue;
      if (axis_bit(axes[own]) < value.reduced) return false;
      value.reduced |= axis_bit(axes[own]);
    }
    value.axes = set_of(kept);
    append(value, -1);
    set_result(step.result, kept);
    return value.reduced != 0 && is_row_major(result.shape, result.strides);
  }

  const Plan* plan_;
  const Graph* graph_;
  Nest nest_;
  std::vector<int> places_;   // by value, or -1 for one inside a chain
  std::vector<int> results_;  // the values that are steps' results
  std::map<int, int> reads_;  // by storage
};

class Nester {
 public:
  Nester(Plan& plan, const Graph& graph, Backend& backend)
      : plan_(plan),
        graph_(graph),
        backend_(backend),
        reads_(plan.storages.size()),
        placed_(plan.kernels.size()) {
    for (const Plan::Kernel& kernel : plan.kernels) {
      for (const int input : kernel.step.inputs) ++reads_[storage_of(input)];
    }
  }

  void run() {
    ordered_.reserve(placed_.size());
    for (size_t kernel = 0; kernel < placed_.size(); ++kernel) {
      if (!placed_[kernel] && !grow_from(kernel)) place(kernel);
    }
    plan_.kernels = std::move(ordered_);
  }

 private:
  int storage_of(int place) const { return plan_.places[place].storage; }

  void place(size_t kernel) {
    placed_[kernel] = true;
    ordered_.push_back(std::move(plan_.kernels[kernel]));
  }

  // The planner's copies, which have no node, have faster kernels of their own.
  bool may_join(const Step& step) const {
    if (step.node == nullptr || (step.links.empty() && !is_reduction(plan_, step))) return false;
    const Dims& shape = domain_of(plan_, step).shape;
    return shape.size() <= Nest::kMostAxes && shape.product() > 0;
  }

  bool try_to_add(Group& group, const Step& step) const {
    Group grown = group;
    if (!grown.add(step)) return false;
    const Step joined = grown.as_step(step.node, reads_);
    if (joined.result < 0 || !backend_.takes_nest(*joined.nest)) return false;
    group = std::move(grown);
    return true;
  }

  // Whether this is a chain like the seed, and a chain soon after reads both it and the group.
  bool meets(const Group& group, const Step& seed, size_t kernel) const {
    const Step& step = plan_.kernels[kernel].step;
    const auto is_like_seed = [&](const Step& each) {
      return may_join(each) && !each.links.empty() &&
             domain_of(plan_, each).shape == domain_of(plan_, seed).shape;
    };
    if (!is_like_seed(step)) return false;
    for (size_t later = kernel + 1; later < std::min(placed_.size(), kernel + kMostPassed);
         ++later) {
      const Step& reader = plan_.kernels[later].step;
      if (!placed_[later] && std::ranges::count(reader.inputs, step.result) > 0 &&
          is_like_seed(reader) && group.feeds(reader))
        return true;
    }
    return false;
  }

  // The nest runs where its first kernel stood. So a later one joins only if it reads nothing that
  // is written in between, except by small chains, which move ahead of the nest.
  bool grow_from(size_t first) {
    const Step& seed = plan_.kernels[first].step;
    if (!may_join(seed) || domain_of(plan_, seed).shape.product() <= kLargestApart) return false;
    Group group(plan_, graph_, domain_of(plan_, seed));
    if (!try_to_add(group, seed)) return false;
    std::vector<int> pending;  // storages
    for (size_t kernel = first + 1; kernel < placed_.size() && pending.size() < kMostPassed;
         ++kernel) {
      if (placed_[kernel]) continue;
      const Step& step = plan_.kernels[kernel].step;
      const bool is_ready = may_join(step) && std::ranges::none_of(step.inputs, [&](int input) {
                              return std::ranges::count(pending, storage_of(input)) > 0;
                            });
      if (is_ready && (group.feeds(step) || meets(group, seed, kernel)) &&
          try_to_add(group, step)) {
        placed_[kernel] = true;
      } else if (is_ready && !group.feeds(step) && !step.links.empty() &&
                 domain_of(plan_, step).shape.product() <= kLargestApart) {
        place(kernel);
      } else {
        pending.push_back(storage_of(step.result));
        for (const int result : step.more_results) pending.push_back(storage_of(result));
      }
    }
    if (group.op_count() == 1) return false;
    ordered_.push_back({group.as_step(seed.node, reads_)});
    return true;
  }

  Plan& plan_;
  const Graph& graph_;
  Backend& backend_;
  std::vector<int> reads_;  // by storage
  std::vector<bool> placed_;
  std::vector<Plan::Kernel> ordered_;
};

}  // namespace

void form_nests(Plan& plan, const Graph& graph, Backend& backend) {
  Nester(plan, graph, backend).run();
}

}  // namespace ndb
