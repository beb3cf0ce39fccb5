#include "capi/guard.h"
#include "functions/parameters.h"
#include "script/specializer.h"

using namespace ndb;

struct ndb_program : Counted {
  ndb_program(std::string_view text, Device device) {
    if (is_script(text)) {
      script.emplace(parse_script(text, "program"), Specializer::Options{device});
    } else {
      program.emplace(parse_graph(text, "program"), device);
    }
  }

  // It has one of these.
  std::optional<Program> program;
  std::optional<Specializer> script;
};

namespace {

// One run, whose inputs are added in order.
class Run {
 public:
  Run(const Program& program, size_t input_count) : program_(program) {
    const size_t wanted = program.graph().inputs.size();
    require(input_count == wanted, "the program takes ", wanted, " inputs, got ", input_count);
    if (program.is_long()) CallerScope::before_long_work();
    numbers_.reserve(input_count);  // starts point into it
  }

  void add(const Array& array) {
    starts_.push_back(program_.start_of(starts_.size(), array, copies_));
  }

  void add(const Scalar& number) {
    const Type& type = program_.input_type(starts_.size());
    if (!type.shape.empty())
      fail(NDB_INVALID_VALUE, "input ", starts_.size(), " must be ", type, ", got a number");
    auto* element = reinterpret_cast<std::byte*>(&numbers_.emplace_back());
    number.write(type.dtype, element);
    if (program_.device() == Device::cpu) return starts_.push_back(element);
    add(Array{{element, type.dtype, {}, {}}, nullptr});
  }

  // Makes a handle for each output, or for none.
  void finish(std::span<ndb_array*> handles) {
    const size_t count = program_.graph().outputs.size();
    require(handles.size() == count, "there are ", count, " outputs, but room for ",
            handles.size());
    SmallVector<std::unique_ptr<ndb_array>, 8> outputs;
    for (size_t at = 0; at < count; ++at) {
      outputs.emplace_back(
          std::make_unique<ndb_array>(new_array(program_.output_type(at), program_.device())));
      starts_.push_back(outputs.back()->array.data);
    }
    program_.run(starts_);
    for (size_t at = 0; at < count; ++at) handles[at] = outputs[at].release();
  }

 private:
  const Program& program_;
  Starts starts_;
  SmallVector<uint64_t, 16> numbers_;
  std::vector<Array> copies_;
};

void run_script(const Specializer& script, std::span<const ndb_value> given,
                std::span<ndb_array*> outputs) {
  const std::vector<Script::Port>& ports = script.script().inputs;
  require(given.size() == ports.size(), "the program takes ", ports.size(), " inputs, got ",
          given.size());
  std::vector<Array> inputs;
  inputs.reserve(given.size());
  for (const ndb_value& input : given) {
    const DType dtype = ports[inputs.size()].type.dtype;
    inputs.push_back(input.kind == NDB_VALUE_ARRAY
                         ? values_of(input.array)
                         : build::cast(functions::scalar_of(input), dtype));
  }
  hand_over(script.run(inputs), outputs);
}

}  // namespace

ndb_program* ndb_program_build(const char* text, const ndb_array* const* constants, int64_t count) {
  return ndb_program_build_on(NDB_CPU, text, constants, count);
}

ndb_program* ndb_program_build_on(ndb_device device, const char* text,
                                  const ndb_array* const* constants, int64_t count) {
  return guarded([&] {
    auto handle = std::make_unique<ndb_program>(text_of(text), device_numbered(device));
    const std::vector<Array> values = arrays_of(constants, count);
    std::optional<Program>& program = handle->program;
    std::optional<Specializer>& script = handle->script;
    const size_t wanted =
        script ? script->script().constants.size() : program.value().graph().constants.size();
    require(values.size() == wanted, "the program has ", wanted, " constants, got ", count);
    for (size_t position = 0; position < wanted; ++position) {
      if (script) {
        script->bind(position, values[position]);
      } else {
        Weights weights(values[position], program.value().device());
        program.value().bind(position, weights);
      }
    }
    return handle.release();
  });
}

ndb_status ndb_program_run(const ndb_program* program, const ndb_array* const* inputs,
                           int64_t input_count, ndb_array** outputs, int64_t output_count) {
  return guarded([&] {
    if (required(program).script)
      return hand_over(program->script->run(arrays_of(inputs, input_count)),
                       span_of(outputs, output_count));
    const std::span<const ndb_array* const> given = span_of(inputs, input_count);
    Run run(program->program.value(), given.size());
    for (const ndb_array* input : given) run.add(values_of(input));
    run.finish(span_of(outputs, output_count));
  });
}

ndb_status ndb_program_call(const ndb_program* program, const ndb_value* inputs,
                            int64_t input_count, ndb_array** outputs, int64_t output_count,
                            const ndb_caller* caller) {
  return guarded(
      [&] {
        const std::span<const ndb_value> given = span_of(inputs, input_count);
        if (required(program).script)
          return run_script(*program->script, given, span_of(outputs, output_count));
        Run run(program->program.value(), given.size());
        for (const ndb_value& input : given) {
          input.kind == NDB_VALUE_ARRAY ? run.add(values_of(input.array))
                                        : run.add(functions::scalar_of(input));
        }
        run.finish(span_of(outputs, output_count));
      },
      caller);
}

ndb_status ndb_program_describe(const ndb_program* program, ndb_program_info* info) {
  return guarded([&] {
    if (required(program).script) {
      const Script& script = program->script->script();
      required(info) = {std::ssize(script.inputs), std::ssize(script.outputs), -1, -1};
      return;
    }
    const Program& held = program->program.value();
    required(info) = {std::ssize(held.graph().inputs), std::ssize(held.graph().outputs),
                      held.kernel_count(), held.scratch_bytes()};
  });
}

void ndb_program_retain(ndb_program* program) { retain(program); }
void ndb_program_release(ndb_program* program) { release(program); }
