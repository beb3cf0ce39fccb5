// A program's text, parsed and checked: every op's rule has passed on the types that it is given.
#pragma once

#include <string>
#include <vector>

#include "ops/op.h"

namespace ndb {

constexpr size_t kMostValues = size_t{1} << 20;

struct Graph {
  struct Value {
    Type type;
    std::string name;
    std::optional<Scalar> number = std::nullopt;  // of a `scalar` line
  };

  struct Node {
    const Op* op;
    Attributes attributes;
    std::vector<int> operands;
    int result;
    std::vector<int> more_results = {};  // of an op that has several
    std::string rule = {};               // a gradient rule other than the op's own
  };

  std::vector<Value> values;
  std::vector<Node> nodes;  // each after those that it reads
  std::vector<int> inputs;
  std::vector<int> constants;
  std::vector<int> outputs;
};

DType parse_dtype(std::string_view word);
// "float32[1,3]"
Type parse_type(std::string_view word);
Scalar parse_scalar(DType dtype, std::string_view word);

// `source` names the text in messages.
Graph parse_graph(std::string_view text, std::string_view source);

// Roughly the elements that a run reads and writes, and its multiply-adds. A few words of text can
// describe years of them.
double work_of(const Graph& graph);

// Refuses more than a file may ask for.
void check_size(const Graph& graph, std::string_view source);

}  // namespace ndb
