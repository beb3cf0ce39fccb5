#include "program/loop_runners.h"

#include "core/caller.h"
#include "core/host_memory.h"
#include "core/interrupts.h"
#include "ops/builder.h"
#include "ops/reads.h"
#include "program/loop_ops.h"

namespace ndb {
namespace {

// A step reads the carry from one place, and writes the next to another. Those are the loop's
// result and a spare, in turns. A carry that a step only edits has no spare.
class CarryingRunner : public LoopRunner {
 protected:
  struct Carry {
    int64_t bytes;
    std::optional<int64_t> spare;  // in the room

    std::byte* other_than(std::byte* result, std::byte* room) const {
      return spare ? room + *spare : result;
    }
  };

  CarryingRunner(const Graph& graph, const Graph::Node& node, Device device, size_t carries)
      : LoopRunner(graph, node, device) {
    for (size_t at = 0; at < carries; ++at) {
      const int64_t bytes = step().input_type(at).bytes();
      Carry& carry = carries_.emplace_back(Carry{bytes, std::nullopt});
      if (!step().edits_in_place(at)) carry.spare = take_room(bytes);
    }
  }

  const Program& step() const { return *bodies_.back(); }

  std::vector<Carry> carries_;
};

class ScanRunner final : public CarryingRunner {
 public:
  ScanRunner(const Graph& graph, const Graph::Node& node, Device device)
      : CarryingRunner(graph, node, device, ScanForm::of(node.attributes).carries),
        form_(ScanForm::of(node.attributes)),
        inputs_(step().graph().inputs.size()) {
    const int64_t direction = form_.reverse ? -1 : 1;
    for (size_t at = form_.carries; at < first_captured(node); ++at)
      rows_.push_back({at, direction * step().input_type(at).bytes()});
    for (size_t at = form_.carries; at < step().graph().outputs.size(); ++at)
      rows_.push_back({inputs_ + at, direction * step().output_type(at).bytes()});
    if (form_.length >= kFewestUnrolledSteps) unroll();
  }

  void run(std::byte* const* data, std::byte* room) const override {
    std::byte* const* results = data + operand_count_;
    Starts starts;
    for (int64_t at = 0; at < form_.carries + form_.scanned; ++at) starts.push_back(data[at]);
    add_captured(starts, data);
    for (size_t at = 0; at < step().graph().outputs.size(); ++at) starts.push_back(results[at]);
    step().add_own(starts, room);
    for (size_t at = 0; at < carries_.size(); ++at) {
      starts[at] = carries_[at].other_than(results[at], room);
      // So that the last step writes the result.
      if (form_.length % 2 == 0) std::swap(starts[at], starts[inputs_ + at]);
      copy(data[at], starts[at], carries_[at].bytes);
    }
    if (form_.reverse && form_.length > 0) {
      for (const auto& [start, bytes] : rows_) starts[start] -= (form_.length - 1) * bytes;
    }
    for (int64_t left = form_.length; left > 0;) {
      const int64_t steps = std::min(left, kWorkBetweenReports / step_work_);
      const int64_t end = left - steps;
      for (; unrolled_ && left - unrolled_steps_ >= end; left -= unrolled_steps_) {
        unrolled_->run(starts.data());
        for (const auto& [start, bytes] : rows_) starts[start] += unrolled_steps_ * bytes;
      }
      for (; left > end; --left) {
        step().run_in_arena(starts);
        for (size_t at = 0; at < carries_.size(); ++at) std::swap(starts[at], starts[inputs_ + at]);
        for (const auto& [start, bytes] : rows_) starts[start] += bytes;
      }
      report_loop_work(steps * step_work_);
    }
  }

 private:
  struct Rows {
    size_t start;   // among the step's
    int64_t bytes;  // from one step's row to the next's
  };

  // In ops. Lower hands a carry on through memory more often; higher leaves L1.
  static constexpr int64_t kUnrolledOps = 144;
  static constexpr int64_t kFewestUnrolledSteps = 256;

  // An even number of steps, so that each carry ends where it began.
  void unroll() {
    const int64_t ops = std::ssize(step().graph().nodes) + std::ssize(step().graph().outputs);
    unrolled_steps_ = kUnrolledOps / ops / 2 * 2;
    if (unrolled_steps_ == 0) return;
    unrolled_ = step().unrolled(unrolled_steps_, [&](int64_t run, Location place) {
      const auto inputs = static_cast<int64_t>(inputs_);
      for (const auto& [start, bytes] : rows_) {
        if (std::cmp_equal(start, place.start)) place.offset += run * bytes;
      }
      const bool is_output = place.start >= inputs;
      if (run % 2 == 1 && place.start - (is_output ? inputs : 0) < form_.carries)
        place.start += is_output ? -inputs : inputs;
      return place;
    });
  }

  ScanForm form_;
  size_t inputs_;  // of the step
  std::vector<Rows> rows_;
  std::unique_ptr<PreparedKernel> unrolled_;
  int64_t unrolled_steps_ = 0;
};

class WhileRunner final : public CarryingRunner {
 public:
  WhileRunner(const Graph& graph, const Graph::Node& node, Device device)
      : CarryingRunner(graph, node, device, first_captured(node)), test_(take_room(1)) {}

  void run(std::byte* const* data, std::byte* room) const override {
    std::byte* const* results = data + operand_count_;
    Starts starts;
    for (size_t at = 0; at < carries_.size(); ++at) {
      copy(data[at], results[at], carries_[at].bytes);
      starts.push_back(results[at]);
    }
    add_captured(starts, data);
    const size_t inputs = starts.size();
    Starts testing;
    for (std::byte* start : starts) testing.push_back(start);
    testing.push_back(room + test_);
    for (size_t at = 0; at < carries_.size(); ++at)
      starts.push_back(carries_[at].other_than(results[at], room));
    bodies_[0]->add_own(testing, room);
    step().add_own(starts, room);
    for (;;) {
      bodies_[0]->run_in_arena(testing);
      if (!is_true(room + test_)) break;
      step().run_in_arena(starts);
      for (size_t at = 0; at < carries_.size(); ++at) {
        std::swap(starts[at], starts[inputs + at]);
        testing[at] = starts[at];
      }
      report_loop_work(step_work_);
    }
    for (size_t at = 0; at < carries_.size(); ++at) {
      if (starts[at] != results[at]) copy(starts[at], results[at], carries_[at].bytes);
    }
  }

 private:
  int64_t test_;  // in the room
};

class CondRunner final : public LoopRunner {
 public:
  CondRunner(const Graph& graph, const Graph::Node& node, Device device)
      : LoopRunner(graph, node, device) {}

  void run(std::byte* const* data, std::byte* room) const override {
    const Program& branch = *bodies_[is_true(data[0]) ? 0 : 1];
    Starts starts;
    add_captured(starts, data);
    for (size_t at = 0; at < branch.graph().outputs.size(); ++at)
      starts.push_back(data[operand_count_ + at]);
    branch.add_own(starts, room);
    branch.run_in_arena(starts);
  }
};

// Whether the node gains from having this operand as a constant, which it can then pack.
bool is_weights(const Graph::Node& node, size_t operand) {
  if (node.op->run_bodies == nullptr) return node.op->product != ProductKind::none && operand == 1;
  if (operand < first_captured(node)) return false;
  for (const auto& body : node.attributes.bodies) {
    const int input = body->inputs[body->inputs.size() - (node.operands.size() - operand)];
    for (const Graph::Node& reader : body->nodes) {
      for (size_t at = 0; at < reader.operands.size(); ++at) {
        if (reader.operands[at] == input && is_weights(reader, at)) return true;
      }
    }
  }
  return false;
}

}  // namespace

std::unique_ptr<LoopRunner> LoopRunner::of(const Graph& graph, const Graph::Node& node,
                                           Device device) {
  if (node.op == &scan_op()) return std::make_unique<ScanRunner>(graph, node, device);
  if (node.op == &while_op()) return std::make_unique<WhileRunner>(graph, node, device);
  return std::make_unique<CondRunner>(graph, node, device);
}

LoopRunner::LoopRunner(const Graph& graph, const Graph::Node& node, Device device)
    : operand_count_(node.operands.size()),
      device_(device),
      first_captured_(first_captured(node)),
      is_passed_(operand_count_) {
  for (size_t at = first_captured_; at < operand_count_; ++at) {
    if (graph.values[node.operands[at]].number) continue;
    is_passed_[at] = std::ranges::count(graph.constants, node.operands[at]) == 0;
    (is_passed_[at] ? passed_ : bound_).push_back(at);
  }
  double work = 1;
  int64_t arena_bytes = 0;
  for (const auto& given : node.attributes.bodies) {
    Graph body = *given;
    const auto input_for = [&](size_t operand) {
      return given->inputs[given->inputs.size() - (operand_count_ - operand)];
    };
    body.inputs.resize(body.inputs.size() - (operand_count_ - first_captured_));
    for (const size_t at : passed_) body.inputs.push_back(input_for(at));
    for (const size_t at : bound_) body.constants.push_back(input_for(at));
    for (size_t at = first_captured_; at < operand_count_; ++at)
      body.values[input_for(at)].number = graph.values[node.operands[at]].number;
    work += work_of(body);
    bodies_.push_back(std::make_unique<Program>(std::move(body), device));
    arena_bytes = std::max(arena_bytes, bodies_.back()->arena_bytes());
  }
  take_room(arena_bytes);
  // Each of a GPU's launches takes microseconds, however little it does.
  if (device != Device::cpu) work += kWorkBetweenReports >> 8;
  step_work_ = static_cast<int64_t>(std::min<double>(work, kWorkBetweenReports));
}

void LoopRunner::bind(size_t operand, Weights& weights) {
  const size_t position = std::ranges::find(bound_, operand) - bound_.begin();
  for (const auto& body : bodies_) body->bind(position, weights);
}

int64_t LoopRunner::take_room(int64_t bytes) {
  const int64_t offset = room_bytes_;
  if (__builtin_add_overflow(offset, round_up(bytes, kAlignment), &room_bytes_))
    fail(NDB_OUT_OF_MEMORY, "the program needs more memory than can be addressed");
  return offset;
}

void LoopRunner::add_captured(Starts& starts, std::byte* const* data) const {
  for (const size_t operand : passed_) starts.push_back(data[operand]);
}

void LoopRunner::copy(std::byte* from, std::byte* to, int64_t bytes) const {
  if (bytes == 0) return;
  if (device_ == Device::cpu) return void(std::memcpy(to, from, bytes));
  copy_elements({from, DType::uint8, {bytes}, {1}, device_},
                {to, DType::uint8, {bytes}, {1}, device_});
}

bool LoopRunner::is_true(std::byte* test) const {
  if (device_ == Device::cpu) return *test != std::byte{0};
  std::byte truth{};
  gpu_backend(device_).download(&truth, test, 1);
  return truth != std::byte{0};
}

std::vector<Array> run_at_once(const Op& op, const Attributes& attributes,
                               std::span<const Argument> arguments) {
  Graph graph;
  const auto define = [&](const Type& type) {
    graph.values.push_back({type, op.name});
    return static_cast<int>(graph.values.size()) - 1;
  };
  Graph::Node node{&op, attributes, {}, 0};
  Values given;
  std::vector<Operand> operands;
  Device device = Device::cpu;
  for (const Argument& argument : arguments) {
    operands.push_back({argument.dtype, argument.shape()});
    const Value& value = given.emplace_back(build::as_array(argument));
    Reads::note(value);
    node.operands.push_back(define(value.type()));
    if (device == Device::cpu) device = value.device;
  }
  for (const Type& type : infer_all(op, attributes, operands))
    graph.outputs.push_back(define(type));
  node.result = graph.outputs[0];
  node.more_results.assign(graph.outputs.begin() + 1, graph.outputs.end());
  for (const int at : node.operands)
    (is_weights(node, at) ? graph.constants : graph.inputs).push_back(at);
  const std::vector<int> constants = graph.constants;
  const std::vector<int> inputs = graph.inputs;
  graph.nodes.push_back(std::move(node));

  CallerScope::before_long_work();
  Program program(std::move(graph), device);
  for (size_t at = 0; at < constants.size(); ++at) {
    Weights weights(given[constants[at]], device);
    program.bind(at, weights);
  }
  Starts starts;
  std::vector<Array> copies;
  for (const int at : inputs) starts.push_back(program.start_of(starts.size(), given[at], copies));
  std::vector<Array> results;
  for (size_t at = 0; at < program.graph().outputs.size(); ++at)
    starts.push_back(results.emplace_back(new_array(program.output_type(at), device)).data);
  program.run(starts);
  return results;
}

}  // namespace ndb
