// Runs a script at several sizes, both specialised and statement by statement, which must agree.
// An input with form feeds is a manifest and its scripts, as in programs.cpp.
#include <cerrno>
#include <cstdio>
#include <map>

#include "core/interrupts.h"
#include "core/words.h"
#include "model/loader.h"
#include "running.h"
#include "script/specializer.h"

using namespace ndb;

namespace {

// A script's work is not known before it runs, so its memory and its loops are cut short instead.
constexpr size_t kLargestBlock = 1 << 16;
constexpr int64_t kMostElements = 1 << 11;

Values made_up(std::span<const Script::Port> ports, int64_t length) {
  Values arrays;
  for (const Script::Port& port : ports) {
    Type type = port.type;
    std::ranges::replace(type.shape, kFree, length);
    check_shape(type.shape);
    require(type.shape.product() <= kMostElements, "too large");
    arrays.emplace_back(made_up(type));
  }
  return arrays;
}

Type at_any_size(const Value& array) {
  require(array.shape.product() <= kMostElements, "too large");
  Type type = array.type();
  std::ranges::fill(type.shape, kFree);
  return type;
}

// The mutator cannot know what a call gives, and a wrong type would end the script there.
Script with_true_types(Script script, const Values& arrays) {
  Script start = script;
  start.statements.clear();
  for (Statement& statement : script.statements) {
    start.statements.push_back(statement);
    if (statement.kind != Statement::Kind::call) continue;
    const Values results = last_results(start, arrays, {});
    for (size_t at = 0; at < std::min(results.size(), statement.types.size()); ++at) {
      statement.types[at] = at_any_size(results[at]);
      for (Script::Port& output : script.outputs)
        output.type = output.slot == statement.results[at] ? statement.types[at] : output.type;
    }
    start.statements.back() = statement;
  }
  return script;
}

void run_script(std::string_view text, int64_t length) {
  const Script given = parse_script(text, "script");
  const Values inputs = made_up(given.inputs, length), constants = made_up(given.constants, 0);
  Values arrays = inputs;
  arrays.insert(arrays.end(), constants.begin(), constants.end());
  const Script script = with_true_types(given, arrays);
  const Values eager = replayed(script, arrays, {});
  for (const Value& output : eager) at_any_size(output);

  Specializer specializer(script, {.limited = true});
  for (size_t at = 0; at < constants.size(); ++at) specializer.bind(at, constants[at]);
  const std::vector<Array> outputs =
      specializer.run(std::vector<Array>(inputs.begin(), inputs.end()));
  const bool is_unset = text.find("empty") != text.npos || text.find("infer") != text.npos;
  if (!is_unset && !std::ranges::equal(outputs, eager, same_values)) {
    std::fputs("the script's outputs are not those of its statements\n", stderr);
    std::abort();
  }
}

void run_model(const Words& entries, int64_t length) {
  Loader loader(std::nullopt);
  for (const std::string_view entry : entries) loader.supply(std::as_bytes(std::span(entry)));
  std::map<std::string, Value> constants;
  for (const std::string_view text : std::span(entries).subspan(1)) {
    run_script(text, length);  // which fails if it is too large
    for (const Script::Port& port : parse_script(text, "script").constants)
      constants[join("constants/", port.name, ".npy")] = made_up(std::span(&port, 1), 0)[0];
  }
  while (!loader.done() && constants.contains(loader.wanted()))
    loader.supply(constants.at(loader.wanted()));
  const Values inputs = made_up(parse_script(entries[1], "script").inputs, length);
  loader.model().run(std::vector<Array>(inputs.begin(), inputs.end()));
}

bool is_running = false;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" int __real_posix_memalign(void** memory, size_t alignment, size_t bytes);
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment, size_t bytes) {
  return is_running && bytes > kLargestBlock ? ENOMEM
                                             : __real_posix_memalign(memory, alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  abort_after_cpu_seconds(10);
  add_interrupt_check([] { return true; });
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Words entries = split(text, '\f');
  is_running = true;
  for (const int64_t length : {0, 1, 5})
    unless_refused(
        [&] { entries.size() > 1 ? run_model(entries, length) : run_script(text, length); });
  is_running = false;
  return 0;
}
