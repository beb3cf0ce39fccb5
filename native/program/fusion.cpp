#include "program/fusion.h"

#include <cmath>
#include <map>

namespace ndb {
namespace {

// Longer chains would push their own blocks out of L1.
constexpr size_t kLongestChain = 48;
// Full-sized results of other kernels that one chain reads, all of which are in memory together.
// Fewer cut chains short; more make a running total keep that many of its terms.
constexpr int kMostHeldResults = 6;
// In elements. A chain over so few takes less time than an allocation.
constexpr int64_t kSmallResult = 256;

class Fuser {
 public:
  Fuser(const Graph& graph, Backend& backend)
      : graph_(graph),
        backend_(backend),
        reads_(graph.values.size()),
        first_reader_(graph.values.size(), -1),
        maker_(graph.values.size(), -1),
        fused_(graph.nodes.size()),
        steps_(graph.nodes.size()) {
    for (int node = 0; node < node_count(); ++node) {
      maker_[graph.nodes[node].result] = node;
      for (const int result : graph.nodes[node].more_results) maker_[result] = node;
      for (const int operand : graph.nodes[node].operands) {
        if (++reads_[operand] == 1) first_reader_[operand] = node;
      }
    }
    for (const int output : graph.outputs) reads_[output] += kReadByCaller;
  }

  std::vector<Step> run() {
    for (int node = 0; node < node_count(); ++node) {
      if (!graph_.nodes[node].op->elementwise) take_epilogue(node);
    }
    for (int node = node_count() - 1; node >= 0; --node) {
      if (!fused_[node]) take_chain(node);
    }
    std::vector<Step> steps;
    for (std::optional<Step>& step : steps_) {
      if (step) steps.push_back(std::move(*step));
    }
    return steps;
  }

 private:
  // More reads than any fusion can account for.
  static constexpr int64_t kReadByCaller = int64_t{1} << 32;

  int node_count() const { return static_cast<int>(graph_.nodes.size()); }
  const Dims& shape_of(int value) const { return graph_.values[value].type.shape; }

  double number_in(int value) const { return ndb::number_in(graph_.values[value]); }

  // A node that can join the step that makes `value`: it is this op, and does not broadcast it.
  const Graph::Node* follower(int position, int value, const Op& op) const {
    if (position < 0 || fused_[position]) return nullptr;
    const Graph::Node& node = graph_.nodes[position];
    return node.op == &op && shape_of(node.result) == shape_of(value) ? &node : nullptr;
  }

  const Graph::Node* only_follower(int value, const Op& op) const {
    return reads_[value] == 1 ? follower(first_reader_[value], value, op) : nullptr;
  }

  static int other_operand(const Graph::Node& node, int value) {
    return node.operands[node.operands[0] == value ? 1 : 0];
  }

  // Whether a small product would have to copy this addend out to whole rows on every run.
  bool is_spread(int addend, int result) const {
    const Dims& shape = shape_of(result);
    return shape.product() <= kSmallResult && shape.size() <= 2 &&
           shape_of(addend).product() < shape.back();
  }

  void absorb(const Graph::Node& node, Step& step) {
    fused_[maker_[node.result]] = true;
    step.result = node.result;
  }

  void take_relu(Step& step) {
    const Graph::Node* maximum = only_follower(step.result, maximum_);
    if (maximum == nullptr) return;
    const double floor = number_in(other_operand(*maximum, step.result));
    if (floor != 0 || std::signbit(floor)) return;
    step.activation.kind = Activation::Kind::relu;
    absorb(*maximum, step);
  }

  // clip(x * scale + shift, low, high), where the product and the sum may be absent, and then
  // perhaps x times that.
  void take_ramp(Step& step) {
    const int x = step.result;
    const bool gated = reads_[x] == 2;
    if (reads_[x] != 1 && !gated) return;
    Activation ramp{gated ? Activation::Kind::gate : Activation::Kind::ramp};
    std::vector<const Graph::Node*> nodes;
    int value = x;
    const auto take = [&](const Op& op) {
      const Graph::Node* node =
          value == x ? follower(first_reader_[x], x, op) : only_follower(value, op);
      if (node != nullptr) nodes.push_back(node);
      return node;
    };
    for (const auto& [op, number] : {std::pair(&multiply_, &ramp.scale), {&add_, &ramp.shift}}) {
      const Graph::Node* node = take(*op);
      if (node == nullptr) continue;
      *number = number_in(other_operand(*node, value));
      value = node->result;
    }
    const Graph::Node* clip = take(clip_);
    if (clip == nullptr || !std::isfinite(ramp.scale) || !std::isfinite(ramp.shift)) return;
    // A bound that is a number also shows that the value is the first operand.
    ramp.low = number_in(clip->operands[1]);
    ramp.high = number_in(clip->operands[2]);
    if (!(ramp.low < ramp.high) || ramp.high == 0 || (ramp.low == 0 && std::signbit(ramp.low)))
      return;
    value = clip->result;
    if (gated && (take(multiply_) == nullptr || other_operand(*nodes.back(), value) != x)) return;
    step.activation = ramp;
    for (const Graph::Node* node : nodes) absorb(*node, step);
  }

  void take_silu(Step& step) {
    const int x = step.result;
    const Graph::Node* gate = reads_[x] == 2 ? follower(first_reader_[x], x, sigmoid_) : nullptr;
    const Graph::Node* product = gate != nullptr ? only_follower(gate->result, multiply_) : nullptr;
    if (product == nullptr || other_operand(*product, gate->result) != x) return;
    step.activation.kind = Activation::Kind::silu;
    absorb(*gate, step);
    absorb(*product, step);
  }

  // The step runs where the last node that it absorbs stood, when its addends are all there.
  void take_epilogue(int position) {
    const Graph::Node& node = graph_.nodes[position];
    Step step{&node, node.operands, node.result};
    step.more_results = node.more_results;
    fused_[position] = true;
    // A product of no terms is a fill, and one of two vectors is a reduction. Neither has a store
    // for an epilogue to go before.
    if (backend_.takes_epilogue(*node.op, graph_.values[node.result].type.dtype) &&
        !shape_of(node.result).empty() && std::ranges::none_of(node.operands, [&](int value) {
          return shape_of(value).contains(0);
        })) {
      while (step.inputs.size() < 2 + Epilogue::kMostAddends) {
        const Graph::Node* add = only_follower(step.result, add_);
        if (add == nullptr || is_spread(other_operand(*add, step.result), step.result)) break;
        step.inputs.push_back(other_operand(*add, step.result));
        absorb(*add, step);
      }
      take_relu(step);
      if (step.activation.kind == Activation::Kind::none &&
          node.op->product == ProductKind::convolution)
        take_silu(step);
      if (step.activation.kind == Activation::Kind::none) take_ramp(step);
    }
    const int last = maker_[step.result];
    steps_[last] = std::move(step);
  }

  // The nodes, in order, that only this one and each other read. A node of a smaller shape stays
  // apart, or it would be computed again for every position that it broadcasts to.
  std::vector<int> chain_members(int last) {
    std::vector<int> members;
    std::map<int, int64_t> reads_inside{{last, reads_[graph_.nodes[last].result]}};
    int held = 0;
    while (!reads_inside.empty() && members.size() < kLongestChain && held < kMostHeldResults) {
      const auto [position, reads] = *reads_inside.rbegin();
      reads_inside.erase(position);
      const Graph::Node& node = graph_.nodes[position];
      if (shape_of(node.result) != shape_of(graph_.nodes[last].result)) continue;
      if (fused_[position] || reads != reads_[node.result]) {
        if (!node.op->is_view()) ++held;
        continue;
      }
      fused_[position] = true;
      members.push_back(position);
      for (const int operand : node.operands) {
        if (maker_[operand] >= 0) ++reads_inside[maker_[operand]];
      }
    }
    std::ranges::reverse(members);
    return members;
  }

  void take_chain(int last) {
    const std::vector<int> members = chain_members(last);
    const auto link_of = [&](int value) {
      return std::ranges::find(members, maker_[value]) - members.begin();
    };
    Step step{&graph_.nodes[last], {}, graph_.nodes[last].result};
    for (const int member : members) {
      for (const int operand : graph_.nodes[member].operands) {
        if (link_of(operand) == std::ssize(members) &&
            std::ranges::count(step.inputs, operand) == 0)
          step.inputs.push_back(operand);
      }
    }
    for (const int member : members) {
      const Graph::Node& node = graph_.nodes[member];
      Link& link =
          step.links.emplace_back(Link{node.op, graph_.values[node.result].type.dtype, {}});
      for (size_t at = 0; at < node.operands.size(); ++at) {
        const auto input = std::ranges::find(step.inputs, node.operands[at]) - step.inputs.begin();
        link.operands[at] = static_cast<int>(
            input < std::ssize(step.inputs) ? input : input + link_of(node.operands[at]));
      }
    }
    steps_[last] = std::move(step);
  }

  // The ops that an epilogue is made of.
  const Op& add_ = op_named("add");
  const Op& multiply_ = op_named("multiply");
  const Op& maximum_ = op_named("maximum");
  const Op& sigmoid_ = op_named("sigmoid");
  const Op& clip_ = op_named("clip");
  const Graph& graph_;
  Backend& backend_;
  std::vector<int64_t> reads_;
  std::vector<int> first_reader_;
  std::vector<int> maker_;
  std::vector<bool> fused_;
  std::vector<std::optional<Step>> steps_;  // by the position where each runs
};

}  // namespace

double number_in(const Graph::Value& value) {
  if (!value.number || !is_float(value.type.dtype)) return NAN;
  double wide = 0;
  with_float_type(value.type.dtype, [&, number = *value.number]<class T>(T element) {
    number.write(value.type.dtype, &element);
    wide = element;
  });
  return wide;
}

std::vector<Step> fuse(const Graph& graph, Backend& backend) { return Fuser(graph, backend).run(); }

}  // namespace ndb
