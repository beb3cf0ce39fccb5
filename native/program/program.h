// A planned graph with its constants. Once they are bound it never changes, so threads share it.
#pragma once

#include "core/small_vector.h"
#include "ops/eager.h"
#include "program/plan.h"
#include "program/weights.h"

namespace ndb {

// Where each of a call's inputs, and then each of its outputs, starts.
using Starts = SmallVector<std::byte*, 16>;

class LoopRunner;

class Program {
 public:
  Program(Graph graph, Device device);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  Device device() const { return device_; }
  const Graph& graph() const { return graph_; }
  const Plan& plan() const { return plan_; }
  const Type& input_type(size_t position) const {
    return graph_.values[graph_.inputs[position]].type;
  }
  const Type& output_type(size_t position) const {
    return graph_.values[graph_.outputs[position]].type;
  }

  // `position` counts the graph's constants. All must be bound before the first run.
  void bind(size_t position, Weights& weights);

  // Whether a run takes more than microseconds.
  bool is_long() const { return is_long_; }

  // An input's elements as `run` takes them. If that needs a copy, it joins `copies`.
  std::byte* start_of(size_t position, const Array& input, std::vector<Array>& copies) const;

  // Inputs and outputs are row-major, and have the program's types and device.
  void run(const Starts& starts) const;

  // The same for a loop's body, which is lent its arena: that is one more start, after the others.
  int64_t arena_bytes() const { return arena_bytes_; }
  void run_in_arena(const Starts& starts) const;

 private:
  // A value lies `offset` bytes past one of the starts, or else past a constant's data.
  struct Address {
    int64_t start;
    std::byte* const* constant;
    int64_t offset;
  };
  struct Launch {
    std::vector<Address> addresses;  // the inputs', then the results'
    std::unique_ptr<PreparedKernel> kernel;
    std::unique_ptr<LoopRunner> loop;
    size_t scalars = 0;  // `kernel` stands for so many chains of single elements, from this one on
  };

  Address address_of(int value) const;
  std::vector<View> views_of(const Step& step) const;
  bool is_scalar(const Step& step) const;
  Launch prepare(size_t number) const;
  void prepare_launches();
  bool prepare_scalars(size_t count);
  void need_room(int64_t bytes);
  Call call_of(size_t number, std::span<const View> views) const;
  void launch(const Starts& starts) const;
  void launch_kernel(size_t number, std::byte* const* data) const;

  Device device_;
  Backend& backend_;
  Graph graph_;
  Plan plan_;
  int64_t arena_bytes_;                    // the plan's, and then the room for any one launch
  std::vector<std::vector<int>> packers_;  // by storage: the kernels that read it packed
  std::vector<std::vector<std::pair<int, size_t>>> holders_;  // likewise loops, and which operand
  std::vector<bool> read_plain_;                              // by storage
  std::vector<Array> constants_;                              // by storage
  std::vector<Array> packed_;                                 // by kernel
  std::vector<Launch> launches_;                              // by kernel
  size_t most_addresses_ = 0;                                 // of any launch
  bool is_long_ = true;
  Routine replayed_;  // on a GPU
};

}  // namespace ndb
