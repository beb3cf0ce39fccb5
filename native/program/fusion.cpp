#include "program/fusion.h"

#include <map>

namespace ndb {
namespace {

// Longer chains would push their own blocks out of L1.
constexpr size_t kLongestChain = 48;
// Full-sized results of other kernels that one chain reads, all of which are in memory together.
// Fewer cut chains short; more make a running total keep that many of its terms.
constexpr int kMostHeldResults = 6;

class Fuser {
 public:
  Fuser(const Graph& graph, Backend& backend)
      : graph_(graph),
        backend_(backend),
        reads_(graph.values.size()),
        last_reader_(graph.values.size(), -1),
        maker_(graph.values.size(), -1),
        fused_(graph.nodes.size()),
        steps_(graph.nodes.size()) {
    for (int node = 0; node < node_count(); ++node) {
      maker_[graph.nodes[node].result] = node;
      for (const int operand : graph.nodes[node].operands) {
        ++reads_[operand];
        last_reader_[operand] = node;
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

  bool is_positive_zero(int value) const {
    const std::optional<Scalar>& number = graph_.values[value].number;
    int64_t bits = -1;
    if (number) number->write(DType::float64, &bits);
    return bits == 0;
  }

  // The step runs where the last node that it absorbs stood, when its addends are all there.
  void take_epilogue(int position) {
    const Graph::Node& node = graph_.nodes[position];
    Step step{&node, node.operands, node.result};
    fused_[position] = true;
    // A product of no terms is a fill, with no store for an epilogue to go before.
    const bool open =
        backend_.takes_epilogue(*node.op, graph_.values[node.result].type.dtype) &&
        std::ranges::none_of(node.operands, [&](int value) { return shape_of(value).contains(0); });
    while (open && !step.rectify && reads_[step.result] == 1 &&
           !fused_[last_reader_[step.result]]) {
      const Graph::Node& next = graph_.nodes[last_reader_[step.result]];
      if (next.operands.size() != 2 || shape_of(next.result) != shape_of(step.result)) break;
      const int other = next.operands[next.operands[0] == step.result ? 1 : 0];
      if (next.op->is("add") && step.inputs.size() < 2 + Epilogue::kMostAddends) {
        step.inputs.push_back(other);
      } else if (next.op->is("maximum") && is_positive_zero(other)) {
        step.rectify = true;
      } else {
        break;
      }
      position = last_reader_[step.result];
      fused_[position] = true;
      step.result = next.result;
    }
    steps_[position] = std::move(step);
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

  const Graph& graph_;
  Backend& backend_;
  std::vector<int64_t> reads_;
  std::vector<int> last_reader_;
  std::vector<int> maker_;
  std::vector<bool> fused_;
  std::vector<std::optional<Step>> steps_;  // by the position where each runs
};

}  // namespace

std::vector<Step> fuse(const Graph& graph, Backend& backend) { return Fuser(graph, backend).run(); }

}  // namespace ndb
