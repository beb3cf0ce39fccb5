// A planned graph with its constants. Once they are bound it never changes, so threads share it.
#pragma once

#include "core/small_vector.h"
#include "ops/eager.h"
#include "program/plan.h"
#include "program/weights.h"

namespace ndb {

// Where each of a call's inputs, and then each of its outputs, starts.
using Starts = SmallVector<std::byte*, 16>;

class BandRunner;
class LoopRunner;

class Program {
 public:
  Program(Graph graph, Device device);
  // A band's body, which has no graph. It reads and writes so many `starts`.
  Program(const Program& outer, Plan body, size_t starts);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  Device device() const { return device_; }
  const Graph& graph() const { return graph_; }
  // Both count one band of each step that has bands.
  int64_t kernel_count() const;
  int64_t scratch_bytes() const;
  // With those of every shape of band.
  int64_t place_count() const;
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

  // The same for a loop's body, which is lent its arena. `add_own` completes the starts.
  int64_t arena_bytes() const { return arena_bytes_; }
  void add_own(Starts& starts, std::byte* arena) const;
  void run_in_arena(const Starts& starts) const {
    whole_ != nullptr ? whole_->run(starts.data()) : run_launches(starts);
  }

  // Whether the output is the input with some elements replaced, and may take its memory.
  bool edits_in_place(size_t position) const;

  // Several runs of a tiny program as one kernel, or else null. `moved` gives where a run has what
  // the first has at a location.
  using Move = std::function<Location(int64_t run, Location)>;
  std::unique_ptr<PreparedKernel> unrolled(int64_t runs, const Move& moved) const;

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
    std::unique_ptr<BandRunner> bands;
    size_t listed = 0;  // `kernel` is a list of so many, from this one on
  };

  Address address_of(int value) const;
  std::vector<View> views_of(const Step& step) const;
  int64_t arena_start() const { return given_starts_; }
  void prepare_all();
  void bind_storage(int storage, Weights& weights);
  std::optional<Location> location_of(int value) const;
  bool add_to(KernelList& list, size_t number,
              const std::function<Location(Location)>& moved) const;
  Launch prepare(size_t number) const;
  void prepare_launches();
  void lay_out_pool();
  void copy_to_pool(size_t storage);
  void need_room(int64_t bytes);
  Call call_of(size_t number, std::span<const View> views) const;
  void launch(const Starts& starts) const;
  void run_launches(const Starts& starts) const;
  void launch_kernel(size_t number, std::byte* const* data) const;

  Device device_;
  Backend& backend_;
  Graph graph_;
  Plan plan_;
  int64_t given_starts_;
  int64_t band_room_bytes_ = 0;            // for each thread
  int64_t arena_bytes_;                    // the plan's, and then the room for any one launch
  std::vector<std::vector<int>> packers_;  // by storage: the kernels that read it packed
  std::vector<std::vector<std::pair<int, size_t>>> holders_;    // likewise loops, and which operand
  std::vector<std::vector<std::pair<Program*, int>>> sharers_;  // and bands' bodies, and as what
  std::vector<bool> read_plain_;                                // by storage
  std::vector<Array> constants_;                                // by storage
  std::vector<Array> packed_;                                   // by kernel
  std::vector<Launch> launches_;                                // by kernel
  size_t most_addresses_ = 0;                                   // of any launch
  const PreparedKernel* whole_ = nullptr;  // the only launch, if that is a list
  // A copy of each tiny constant lies past one start, the last, where lists can find it.
  std::unique_ptr<std::byte[]> pool_;
  std::vector<int64_t> pooled_;  // by storage: its offset there, or -1
  bool is_long_ = true;
  Routine replayed_;  // on a GPU
};

}  // namespace ndb
