#include "program/graph.h"

#include <unordered_map>

#include "core/words.h"

namespace ndb {

DType parse_dtype(std::string_view word) {
  const std::optional<DType> dtype = dtype_named(word);
  if (!dtype) fail(NDB_INVALID_VALUE, quoted(word), " is not a dtype");
  return *dtype;
}

Type parse_type(std::string_view word) {
  const size_t open = word.find('[');
  if (open == word.npos || word.back() != ']')
    fail(NDB_INVALID_VALUE, quoted(word), " is not a type");
  Type type{parse_dtype(word.substr(0, open)),
            parse_dims(word.substr(open + 1, word.size() - open - 2))};
  check_shape(type.shape);
  return type;
}

Scalar parse_scalar(DType dtype, std::string_view word) {
  if (is_float(dtype)) return Scalar(number_in<double>(word));
  if (dtype == DType::uint64) return Scalar(number_in<uint64_t>(word));
  const auto number = number_in<int64_t>(word);
  require(dtype == DType::boolean ? number == 0 || number == 1 : Scalar(number).fits(dtype), number,
          " does not fit in ", dtype);
  return Scalar(number);
}

namespace {

class Parser {
 public:
  void read(const Words& words) {
    const std::string_view keyword = words[0];
    size_t equals = 2;
    while (equals + 1 < words.size() && words[equals] != "=") equals += 2;
    if (equals + 1 < words.size()) {
      read_op(words, equals);
    } else if (keyword == "input" && words.size() == 3) {
      graph.inputs.push_back(define(words[1], parse_type(words[2])));
    } else if (keyword == "constant" && words.size() == 3) {
      graph.constants.push_back(define(words[1], parse_type(words[2])));
    } else if (keyword == "scalar" && words.size() == 4) {
      const DType dtype = parse_dtype(words[2]);
      const int value = define(words[1], {dtype, {}});
      graph.values[value].number = parse_scalar(dtype, words[3]);
    } else if (keyword == "output" && words.size() == 2) {
      graph.outputs.push_back(find(words[1]));
    } else {
      fail(NDB_INVALID_VALUE, "cannot read a line that starts with ", quoted(keyword));
    }
  }

  Graph graph;

 private:
  int define(std::string_view name, const Type& type) {
    require(graph.values.size() < kMostValues, "a program has at most ", kMostValues, " values");
    const int value = static_cast<int>(graph.values.size());
    if (!by_name_.emplace(name, value).second)
      fail(NDB_INVALID_VALUE, quoted(name), " is defined twice");
    graph.values.push_back({type, plain_name(name)});
    return value;
  }

  int find(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) fail(NDB_INVALID_VALUE, quoted(name), " is not defined");
    return found->second;
  }

  // NAME TYPE [NAME TYPE]... = OP OPERAND... ATTRIBUTE...
  void read_op(const Words& words, size_t equals) {
    Graph::Node node{&op_named(words[equals + 1]), {}, {}, 0};
    std::vector<Operand> operands;
    for (const std::string_view word : std::span(words).subspan(equals + 2)) {
      if (word.find('=') != word.npos) {
        node.attributes.add(word);
      } else {
        node.operands.push_back(find(word));
        const Type& type = graph.values[node.operands.back()].type;
        operands.push_back({type.dtype, type.shape});
      }
    }
    const std::vector<Type> types = infer_all(*node.op, node.attributes, operands);
    for (const Operand& operand : operands) {
      require(operand.read_as == operand.dtype, node.op->name, " needs its ", operand.dtype,
              " operand cast to ", operand.read_as);
    }
    require(equals == 2 * types.size(), node.op->name, " gives ", types.size(),
            types.size() == 1 ? " result, not " : " results, not ", equals / 2);
    for (size_t at = 0; at < types.size(); ++at) {
      const Type declared = parse_type(words[2 * at + 1]);
      require(types[at] == declared, node.op->name, " gives ", types[at], ", not ", declared);
      const int value = define(words[2 * at], declared);
      (at == 0 ? node.result : node.more_results.emplace_back()) = value;
    }
    graph.nodes.push_back(std::move(node));
  }

  std::unordered_map<std::string_view, int> by_name_;
};

}  // namespace

Graph parse_graph(std::string_view text, std::string_view source) {
  Parser parser;
  read_lines(text, source, [&](const Words& words) { parser.read(words); });
  return std::move(parser.graph);
}

double work_of(const Graph& graph) {
  const auto type = [&](int value) -> const Type& { return graph.values[value].type; };
  const auto count = [&](int value) { return static_cast<double>(type(value).shape.product()); };
  double work = 0;
  for (const int output : graph.outputs) work += count(output);
  for (const Graph::Node& node : graph.nodes) {
    if (node.op->is_view()) continue;
    std::vector<Operand> operands;
    for (const int operand : node.operands) {
      operands.push_back({type(operand).dtype, type(operand).shape});
      work += count(operand);
    }
    for (const int result : node.more_results) work += count(result);
    work += count(node.result) +
            node.op->extra_work({node.attributes, operands, type(node.result).shape});
  }
  return work;
}

void check_size(const Graph& graph, std::string_view source) {
  constexpr int64_t kMostElements = int64_t{1} << 36;
  constexpr int64_t kMostWork = int64_t{1} << 44;
  for (const Graph::Value& value : graph.values) {
    if (value.type.shape.product() <= kMostElements) continue;
    fail(NDB_INVALID_VALUE, source, ": ", quoted(value.name), " has shape ", value.type.shape,
         ", but a value has at most ", kMostElements, " elements");
  }
  require(work_of(graph) <= static_cast<double>(kMostWork), source, ": one run has at most ",
          kMostWork, " steps of arithmetic, and this program needs more");
}

}  // namespace ndb
