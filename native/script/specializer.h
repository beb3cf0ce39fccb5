// Runs a script on inputs of any shape, by making and keeping a program for each.
#pragma once

#include "core/cache.h"
#include "program/program.h"
#include "script/replay.h"

namespace ndb {

// Once its constants are bound, threads may share it.
class Specializer {
 public:
  // The statements up to one that needs a value of theirs, such as a mask's count, or the end.
  struct Stage {
    std::optional<Error> refusal;  // by a guard, which is then all that it holds
    std::optional<Program> program;
    std::vector<int> taken;  // the slots of the program's inputs
    std::vector<int> kept;   // those of them that later statements read
    std::vector<int> given;  // the slots of its outputs, unless it is the last
    Frame known;             // what the lengths alone decided
    size_t end = 0;
    bool is_last = false;
    int64_t bytes = 0;  // in arrays that were made for it
  };

  struct Options {
    Device device = Device::cpu;
    bool winograd = false;
    bool limited = false;  // by what a file may ask for
  };

  Specializer(Script script, const Options& options);

  const Script& script() const { return script_; }
  Device device() const { return options_.device; }

  // `position` counts the script's constants. All must be bound before the first run.
  void bind(size_t position, const Array& values);

  // Only the inputs' shapes count.
  std::shared_ptr<const Stage> first_stage(std::span<const Array> inputs) const;
  // The inputs have the script's dtypes.
  std::vector<Array> run(std::span<const Array> inputs) const;

  // The graph for these shapes, or nothing if the inputs' values would decide it. Weights that are
  // held only packed are its last inputs.
  std::optional<Closure> graph_for(std::span<const Dims> shapes) const;

 private:
  struct Constant {
    std::shared_ptr<Weights> weights;
    std::optional<Array> values;  // unless products read it packed, and nothing else reads it
  };
  struct Trace;

  std::optional<std::vector<const Statement*>> packers_of(const Script::Port& constant) const;
  void start(Trace& trace, std::span<const Dims> shapes) const;
  void advance(Trace& trace) const;
  Value stand_in(Trace& trace, size_t constant) const;
  bool is_packed_only(int slot) const;
  std::shared_ptr<Stage> finish(Trace& trace) const;
  std::shared_ptr<Weights> weights_for(const Value& captured, int64_t& new_bytes) const;
  template <class Start>
  std::shared_ptr<const Stage> stage_for(std::span<const int64_t> key, const Start& start) const;

  Script script_;
  Options options_;
  std::vector<Constant> constants_;
  std::vector<std::vector<const Statement*>> readers_;  // by slot
  std::unordered_map<const void*, size_t> constants_by_start_;
  mutable Cache<Stage> stages_;
  mutable Cache<Weights> rearranged_;  // views of whole constants, such as transposes
};

// The key of a call's first stage.
using ShapeKey = SmallVector<int64_t, 32>;
void add_shape(ShapeKey& key, const Dims& shape);

// New row-major outputs, for inputs of the program's types.
std::vector<Array> run_program(const Program& program, std::span<const Array> inputs);

}  // namespace ndb
