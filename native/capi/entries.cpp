// The text entries of a .ndb file, read and edited without loading the model.
#include <set>

#include "capi/guard.h"
#include "model/manifest.h"
#include "ops/eager.h"
#include "script/script.h"

using namespace ndb;

namespace {

std::string_view entry_of(const void* text, int64_t bytes) {
  return {static_cast<const char*>(text), bytes_of(text, bytes).size()};
}

ndb_array* handle_for(std::string_view text) {
  const Array bytes = new_array({DType::uint8, {std::ssize(text)}});
  std::ranges::copy(text, bytes.as<uint8_t>());
  return new ndb_array(bytes);
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    json += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return json + '"';
}

template <class Items, class Write>
std::string json_list(const Items& items, const Write& write) {
  std::string json = "[";
  for (const auto& item : items) json += join(json.size() > 1 ? "," : "", write(item));
  return json + ']';
}

std::string json_list(const auto& numbers) { return json_list(numbers, std::identity{}); }

std::string json_value(const Graph::Value& value) {
  uint64_t bits = 0;
  if (value.number) value.number->write(value.type.dtype, reinterpret_cast<std::byte*>(&bits));
  return join("[", json_string(value.name), ",", index_of(value.type.dtype), ",",
              json_list(value.type.shape), ",", value.number ? join(bits) : "null", "]");
}

std::string json_node(const Graph::Node& node) {
  const std::string attributes = json_list(node.attributes.entries(), [](const auto& entry) {
    return join("[", json_string(entry.name.text()), ",", json_list(entry.values), "]");
  });
  return join("[", node.result, ",", json_string(node.op->name), ",", json_list(node.operands), ",",
              attributes, node.more_results.empty() ? "" : "," + json_list(node.more_results), "]");
}

std::string json_step(const Statement& statement) {
  if (statement.kind == Statement::Kind::op) return json_string(statement.op->name);
  return json_string(statement.function->info.name);
}

// Its inputs and constants, in the form that a graph's have, and the names of what it applies.
std::string json_script(const Script& script) {
  std::vector<Graph::Value> values;
  std::vector<size_t> inputs, constants;
  for (const auto& [ports, numbers] :
       {std::pair(&script.inputs, &inputs), {&script.constants, &constants}}) {
    for (const Script::Port& port : *ports) {
      numbers->push_back(values.size());
      values.push_back({port.type, port.name});
    }
  }
  std::vector<std::string> steps;
  for (const Statement& each : script.statements) {
    if (each.kind == Statement::Kind::op || each.kind == Statement::Kind::call)
      steps.push_back(json_step(each));
  }
  return join(R"({"values":)", json_list(values, json_value), R"(,"inputs":)", json_list(inputs),
              R"(,"constants":)", json_list(constants), R"(,"steps":)", json_list(steps), "}");
}

}  // namespace

ndb_array* ndb_manifest_override(const void* text, int64_t bytes, const char* lines,
                                 const char* scores) {
  return guarded([&] {
    return handle_for(override_manifest(entry_of(text, bytes), text_of(lines), text_of(scores)));
  });
}

ndb_status ndb_manifest_count_dtypes(const void* text, int64_t bytes, int32_t* count) {
  return guarded([&] {
    std::set<DType> dtypes;
    for (const auto& entry : parse_manifest(entry_of(text, bytes)).programs)
      dtypes.insert(entry.dtype);
    required(count) = static_cast<int32_t>(dtypes.size());
  });
}

ndb_array* ndb_manifest_list(const void* text, int64_t bytes) {
  return guarded([&] {
    const Manifest manifest = parse_manifest(entry_of(text, bytes));
    const auto program = [](const Manifest::ProgramEntry& entry) {
      return join("[", index_of(entry.dtype), ",", json_string(entry.path), "]");
    };
    const auto layout = [](const Manifest::Port& input) { return json_string(input.layout); };
    return handle_for(join(R"({"programs":)", json_list(manifest.programs, program),
                           R"(,"layouts":)", json_list(manifest.inputs, layout), R"(,"samples":)",
                           manifest.has_samples() ? "true" : "false", R"(,"preprocess":)",
                           json_string(manifest.preprocess ? manifest.preprocess->text() : ""),
                           "}"));
  });
}

ndb_array* ndb_graph_list(const void* text, int64_t bytes) {
  return guarded([&] {
    if (is_script(entry_of(text, bytes)))
      return handle_for(json_script(parse_script(entry_of(text, bytes), "program")));
    const Graph graph = parse_graph(entry_of(text, bytes), "program");
    return handle_for(join(R"({"values":)", json_list(graph.values, json_value), R"(,"nodes":)",
                           json_list(graph.nodes, json_node), R"(,"inputs":)",
                           json_list(graph.inputs), R"(,"constants":)", json_list(graph.constants),
                           R"(,"outputs":)", json_list(graph.outputs), "}"));
  });
}
