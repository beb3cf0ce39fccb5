// From ops on values to a graph, and back.
#pragma once

#include <functional>
#include <unordered_map>

#include "ops/value.h"
#include "program/graph.h"

namespace ndb {

// A function read an element of a traced value, as a mask's count, so no one graph can serve.
struct NeedsValue : Error {
  using Error::Error;
};

// While one lives, this thread's graphs keep all that a gradient would need of them.
class Differentiating {
 public:
  Differentiating() { ++open_; }
  Differentiating(const Differentiating&) = delete;
  Differentiating& operator=(const Differentiating&) = delete;
  ~Differentiating() { --open_; }
  static bool is_on() { return open_ > 0; }

 private:
  static constinit inline thread_local int open_ = 0;
};

// The rule of a node that no gradient passes.
constexpr std::string_view kStoppedRule = "stopped";

// A graph, and what each of its constants stands for: an array, or an outer recorder's value.
struct Closure {
  Graph graph;
  Values captured;

  // Makes them the graph's last inputs instead.
  Closure with_captured_as_inputs() &&;
};

// Adds the ops that it is given to a graph, each once. A value's token is its number there.
class GraphBuilder final : public Recorder {
 public:
  explicit GraphBuilder(Graph graph = {}) : graph_(std::move(graph)) { nest(); }
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  ~GraphBuilder() override;

  Value input(const Type& type);
  Value value_numbered(int number);
  Graph& graph() { return graph_; }

  // Without the nodes that these do not need. It keeps every input.
  Closure finish(std::span<const Value> outputs);

  // From now on, reading a traced value gives this number and throws no NeedsValue. That holds
  // for the builders within this one too.
  void answer_reads_with(int64_t guess);
  bool has_guessed() const { return has_guessed_; }

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override;
  Values record_all(const Op& op, const Attributes& attributes,
                    std::span<const Argument> arguments) override;
  Value ask(int32_t request, const Value& value, const std::string& text) override;

 private:
  int define(Graph::Value value);
  int add_number(const Scalar& number, DType dtype);
  int capture(const Value& value);
  int operand_for(const Argument& argument, DType dtype);
  Values add(Graph::Node node, std::span<const Type> types);
  Value with_rule(int value, std::string_view rule);

  Graph graph_;
  Values captured_;
  std::unordered_map<std::string, int> values_by_key_;
  std::unordered_map<int, int> makers_;  // by a node's first result
  std::optional<int64_t> guess_;
  bool has_guessed_ = false;
  GraphBuilder* outer_guesser_ = nullptr;
};

// A function of arrays.
using Body = std::function<Values(const Values&)>;

Closure traced(const Body& body, std::span<const Type> inputs);

// Applies a node's op, under its gradient rule, to other operands.
Values applied(const Graph::Node& node, std::span<const Argument> operands);

// Applies the ops of a graph that has no constants, on arrays or on any recorder's values.
Values applied(const Graph& graph, std::span<const Value> inputs);

}  // namespace ndb
