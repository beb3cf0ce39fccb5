// Loads a model and runs it. An input is a manifest and its programs, each ended by a form feed, or
// else one program alone. Constants and inputs are made up.
//
// A program alone also runs op by op, with no fusion or planning, and must give the same values.
#include <cstdio>
#include <cstdlib>

#include "model/classify.h"
#include "model/detect.h"
#include "model/loader.h"
#include "running.h"

using namespace ndb;

namespace {

// More is loaded but not run.
constexpr double kMostWork = 6e5;

bool is_small(const Graph& graph) {
  double given = 0;
  for (const auto& values : {graph.inputs, graph.constants}) {
    for (const int value : values)
      given += static_cast<double>(graph.values[value].type.shape.product());
  }
  return given + work_of(graph) <= kMostWork;
}

std::vector<Array> run_op_by_op(const Graph& graph) {
  std::vector<Array> values(graph.values.size());
  for (const auto& given : {graph.inputs, graph.constants}) {
    for (const int value : given) values[value] = made_up(graph.values[value].type);
  }
  for (size_t value = 0; value < values.size(); ++value) {
    const auto& [type, name, number] = graph.values[value];
    if (number) number->write(type.dtype, (values[value] = new_array(type)).data);
  }
  for (const Graph::Node& node : graph.nodes) {
    std::vector<Argument> operands;
    for (const int operand : node.operands) operands.emplace_back(values[operand]);
    const std::vector<Array> results = run_op_all(*node.op, node.attributes, operands);
    values[node.result] = results[0];
    for (size_t at = 1; at < results.size(); ++at) values[node.more_results[at - 1]] = results[at];
  }
  std::vector<Array> outputs;
  for (const int output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

void run_program(std::string_view text) {
  Program program(parse_graph(text, "program"), Device::cpu);
  const Graph& graph = program.graph();
  if (!is_small(graph)) return;
  for (size_t at = 0; at < graph.constants.size(); ++at) {
    Weights weights(made_up(graph.values[graph.constants[at]].type), Device::cpu);
    program.bind(at, weights);
  }
  std::vector<Array> ends;
  for (const int input : graph.inputs) ends.push_back(made_up(graph.values[input].type));
  for (const int output : graph.outputs) ends.push_back(new_array(graph.values[output].type));
  Starts starts;
  for (const Array& array : ends) starts.push_back(array.data);
  program.run(starts);
  const std::span outputs = std::span(ends).subspan(graph.inputs.size());
  if (!std::ranges::equal(outputs, run_op_by_op(graph), same_values)) {
    std::fputs("the program's outputs are not those of its ops\n", stderr);
    std::abort();
  }
}

void use(const Model& model, const Graph& graph) {
  std::vector<Array> inputs;
  for (const int input : graph.inputs) inputs.push_back(made_up(graph.values[input].type));
  unless_refused([&] { model.run(inputs); });
  if (inputs.empty()) inputs.push_back(made_up({DType::float32, {1, 3, 2, 2}}));
  unless_refused([&] { classify(model, inputs[0], 3); });
  if (inputs[0].rank() > 0) {
    const Array sample = made_up({inputs[0].dtype, inputs[0].shape.from(1)});
    unless_refused([&] { detect_in_sample(model, sample, 0); });
  }
  for (const Dims& shape : {Dims{7, 5, 3}, Dims{1, 40, 3}}) {
    if (static_cast<double>(model.preprocessing().sample_size(shape).product()) > kMostWork) return;
    unless_refused([&] { model.run_image(made_up({DType::uint8, shape})); });
    unless_refused([&] { detect_in_pixels(model, made_up({DType::uint8, shape}), 0); });
  }
}

void run_model(const Words& entries) {
  Loader loader(std::nullopt);
  loader.allow_winograd();
  for (const std::string_view entry : entries) loader.supply(std::as_bytes(std::span(entry)));
  std::vector<Graph> graphs;
  std::map<std::string, Type> constants;
  for (const std::string_view text : std::span(entries).subspan(1)) {
    const Graph& graph = graphs.emplace_back(parse_graph(text, "program"));
    if (!is_small(graph)) return;
    for (const int value : graph.constants)
      constants[join("constants/", graph.values[value].name, ".npy")] = graph.values[value].type;
  }
  while (!loader.done() && constants.contains(loader.wanted()))
    loader.supply(made_up(constants.at(loader.wanted())));
  for (const Graph& graph : graphs) unless_refused([&] { use(loader.model(), graph); });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  abort_after_cpu_seconds(10);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Words entries = split(text, '\f');
  unless_refused([&] { entries.size() > 1 ? run_model(entries) : run_program(text); });
  return 0;
}
