#include "program/plan.h"

#include "core/thread_pool.h"
#include "program/arena.h"
#include "program/bands.h"
#include "program/joins.h"
#include "program/loop_ops.h"
#include "program/nesting.h"

namespace ndb {
namespace {

using Kind = Plan::Storage::Kind;

// Feature maps that are joined stay as a convolution gives them, and as the next one takes them.
Dims strides_for(const Op& op, const Dims& shape, std::span<const View> inputs) {
  static const Op& concat = op_named("concat");
  const auto is_channels_last = [](const View& input) {
    return input.rank() > 3 && input.shape[1] > 1 && input.strides[1] == 1 && !input.is_row_major();
  };
  if (&op == &concat && std::ranges::any_of(inputs, is_channels_last))
    return dense_strides(shape, channels_last_order(shape.size()));
  return result_strides(op, shape, inputs);
}

// An addend that the result may replace, which halves a residual block's traffic. Only the CPU's
// direct convolution is known to read each addend just before it stores the same element.
std::optional<int> replaceable_addend(const Plan& plan, const Step& step) {
  if (!step.links.empty() || step.bands || step.node->op->product != ProductKind::convolution ||
      step.node->attributes.has("winograd") || step.node->attributes.number("groups") != 1 ||
      step.inputs.size() == step.node->operands.size())
    return std::nullopt;
  const Plan::Place& addend = plan.places[step.inputs.back()];
  const Plan::Place& result = plan.places[step.result];
  const Plan::Storage& storage = plan.storages[addend.storage];
  const auto storage_of = [&](int input) { return plan.places[input].storage; };
  const bool fits = storage.kind == Kind::arena && addend.offset == 0 && result.offset == 0 &&
                    storage.bytes == plan.storages[result.storage].bytes &&
                    addend.shape == result.shape && addend.strides == result.strides &&
                    std::ranges::count(step.inputs, addend.storage, storage_of) == 1;
  return fits ? std::optional(addend.storage) : std::nullopt;
}

class Planner {
 public:
  Planner(Plan& plan, const Graph& graph, Backend& backend)
      : plan_(plan), graph_(graph), backend_(backend) {}

  void run() {
    // With room for some copies, since a place is too large to move for each new shape.
    plan_.places.reserve(graph_.values.size() + graph_.nodes.size() / 4 + graph_.outputs.size());
    plan_.places.resize(graph_.values.size());
    for (int position = 0; position < std::ssize(graph_.inputs); ++position) {
      place_given(graph_.inputs[position], {Kind::input, position});
    }
    for (const int constant : graph_.constants) place_given(constant, {Kind::constant, constant});
    for (int value = 0; value < std::ssize(graph_.values); ++value) {
      if (graph_.values[value].number) place_given(value, {Kind::constant, value});
    }
    for (Step& step : fuse(graph_, backend_)) {
      if (step.node->op->run_bodies != nullptr) make_row_major(step);
      step.node->op->is_view() ? place_view(step) : place_kernel(step);
    }
    for (int position = 0; position < std::ssize(graph_.outputs); ++position)
      place_output(position);
    Joins joins(plan_, backend_);
    form_nests(plan_, graph_, backend_);
    joins.merge();
    form_bands(plan_, backend_, thread_count());
    lay_out_arena(plan_, backend_);
  }

 private:
  Plan::Place new_place(const Type& type, const Dims& strides, Plan::Storage storage) {
    storage.bytes = type.bytes();
    plan_.storages.push_back(storage);
    return {static_cast<int>(plan_.storages.size()) - 1, 0, type.dtype, type.shape, strides};
  }

  void place_given(int value, Plan::Storage storage) {
    const Type& type = graph_.values[value].type;
    plan_.places[value] = new_place(type, row_major_strides(type.shape), storage);
  }

  View layout_of(int place) const {
    const Plan::Place& at = plan_.places[place];
    return {nullptr, at.dtype, at.shape, at.strides};
  }

  int row_major_copy(int source) {
    const Type type = layout_of(source).type();
    plan_.places.push_back(new_place(type, row_major_strides(type.shape), {Kind::arena, 0}));
    const int copy = static_cast<int>(plan_.places.size()) - 1;
    const Link link{&cast_op(), real_dtype(type.dtype), {0}};
    const int from = as_reals(source);
    plan_.kernels.push_back({{nullptr, {from}, as_reals(copy), {link}}});
    return copy;
  }

  // A chain copies a complex value as its pairs.
  int as_reals(int value) {
    const Plan::Place place = plan_.places[value];
    if (!is_complex(place.dtype)) return value;
    const View pairs = pairs_of(layout_of(value));
    plan_.places.push_back({place.storage, place.offset, pairs.dtype, pairs.shape, pairs.strides});
    return static_cast<int>(plan_.places.size()) - 1;
  }

  // As a loop's bodies take their inputs. A number lies on the host, unless a body makes it its
  // own.
  void make_row_major(Step& loop) {
    const size_t captured = first_captured(*loop.node);
    for (size_t at = 0; at < loop.inputs.size(); ++at) {
      const int input = loop.inputs[at];
      const Plan::Storage& storage = plan_.storages[plan_.places[input].storage];
      const bool on_host = storage.kind == Kind::constant && graph_.values[storage.where].number &&
                           (at < captured || storage.where != input);
      if (const View view = layout_of(input); view.count() > 0 && (on_host || !view.is_row_major()))
        loop.inputs[at] = row_major_copy(input);
    }
  }

  void place_view(const Step& step) {
    const Type& type = graph_.values[step.result].type;
    const auto place = [&](int source) {
      return step.node->op->place(step.node->attributes, layout_of(source), type.shape);
    };
    const int source = place(step.inputs[0]) ? step.inputs[0] : row_major_copy(step.inputs[0]);
    const Placement placement = place(source).value();
    const Plan::Place& base = plan_.places[source];
    plan_.places[step.result] = {base.storage, base.offset + placement.offset * size_of(type.dtype),
                                 type.dtype, type.shape, placement.strides};
  }

  void place_kernel(const Step& step) {
    const Type& type = graph_.values[step.result].type;
    std::vector<View> inputs;
    inputs.reserve(step.inputs.size());
    for (const int input : step.inputs) inputs.push_back(layout_of(input));
    plan_.places[step.result] =
        new_place(type, strides_for(*step.node->op, type.shape, inputs), {Kind::arena, 0});
    bool is_empty = type.bytes() == 0;
    for (const int result : step.more_results) {
      place_given(result, {Kind::arena, 0});
      is_empty = is_empty && graph_.values[result].type.bytes() == 0;
    }
    if (is_empty && step.node->op->check_when_empty == nullptr) return;

    Plan::Kernel& kernel = plan_.kernels.emplace_back(Plan::Kernel{step});
    if (step.links.empty() && step.inputs.size() >= 2) {
      const Plan::Storage& second = plan_.storages[plan_.places[step.inputs[1]].storage];
      if (second.kind == Kind::constant && second.where == step.inputs[1]) {
        kernel.packing = backend_.packing(*step.node->op, step.node->attributes, inputs[1].type());
      }
    }
  }

  // A kernel writes an output in place when the output is the whole of what it writes.
  void place_output(int position) {
    int value = graph_.outputs[position];
    const View view = layout_of(value);
    const Plan::Storage& storage = plan_.storages[plan_.places[value].storage];
    if (storage.kind != Kind::arena || !view.is_row_major() ||
        view.type().bytes() != storage.bytes) {
      if (view.count() == 0) return;
      value = row_major_copy(value);
    }
    plan_.storages[plan_.places[value].storage] = {Kind::output, position};
  }

  Plan& plan_;
  const Graph& graph_;
  Backend& backend_;
};

}  // namespace

std::vector<int> values_of(const Step& step) {
  std::vector<int> values = step.inputs;
  values.push_back(step.result);
  values.insert(values.end(), step.more_results.begin(), step.more_results.end());
  return values;
}

void lay_out_arena(Plan& plan, Backend& backend) {
  std::vector<size_t> last_use(plan.storages.size());
  const auto for_each_written = [&](size_t kernel, const auto& visit) {
    const Step& step = plan.kernels[kernel].step;
    visit(plan.places[step.result].storage);
    for (const int result : step.more_results) visit(plan.places[result].storage);
  };
  const auto for_each_storage = [&](size_t kernel, const auto& visit) {
    for (const int input : plan.kernels[kernel].step.inputs) visit(plan.places[input].storage);
    for_each_written(kernel, visit);
  };
  for (size_t kernel = 0; kernel < plan.kernels.size(); ++kernel) {
    for_each_storage(kernel, [&](int storage) { last_use[storage] = kernel; });
  }
  ArenaPlan arena;
  std::vector<bool> taken(plan.storages.size());  // a join has several writers
  for (size_t kernel = 0; kernel < plan.kernels.size(); ++kernel) {
    for_each_written(kernel, [&](int number) {
      Plan::Storage& written = plan.storages[number];
      if (written.kind != Kind::arena || taken[number]) return;
      taken[number] = true;
      const std::optional<int> addend = &backend == &cpu_backend()
                                            ? replaceable_addend(plan, plan.kernels[kernel].step)
                                            : std::nullopt;
      if (addend && last_use[*addend] == kernel) {
        written.where = plan.storages[*addend].where;
        last_use[*addend] = SIZE_MAX;
      } else {
        written.where = arena.take(written.bytes);
      }
    });
    for_each_storage(kernel, [&](int number) {
      const Plan::Storage& storage = plan.storages[number];
      if (storage.kind != Kind::arena || storage.bytes == 0 || last_use[number] != kernel) return;
      arena.give_back(storage.where, storage.bytes);
      last_use[number] = SIZE_MAX;
    });
  }
  plan.arena_bytes = arena.size();
}

Plan::Plan(const Graph& graph, Backend& backend) { Planner(*this, graph, backend).run(); }

}  // namespace ndb
