// What a device provides. Eager calls and programs both reach kernels through this and nothing
// else.
#pragma once

#include <array>
#include <functional>

#include "ops/activation.h"
#include "ops/op.h"

namespace ndb {

// One elementwise op in a chain. Values are numbered: first the chain's inputs, then its links.
struct Link {
  const Op* op;
  DType dtype;  // of its result
  std::array<int, kMaxArity> operands;
};

// Elementwise ops done in one pass. The inputs broadcast to the output, which takes the last link.
// An input may be the output itself, but must not otherwise overlap it.
struct Chain {
  std::span<const Link> links;
  std::span<const View> inputs;
  const View& output;
};

struct Nest;

// A chain or a call with all settled that its types and strides decide.
class PreparedKernel {
 public:
  virtual ~PreparedKernel() = default;
  // Takes the data of each input, and then the output's.
  virtual void run(std::byte* const* starts) const = 0;
};

// So many bytes past one of a program's starts.
struct Location {
  int64_t start;
  int64_t offset;

  bool operator==(const Location&) const = default;
};

// Work that a matmul or a convolution does on each result before storing it.
struct Epilogue {
  static constexpr int kMostAddends = 2;  // a convolution's bias counts as one

  std::span<const View> addends;  // added in order; each broadcasts to the output
  Activation activation = {};     // applied last
};

// Any other op. Its rule has passed, and the inputs have the dtypes that it asked for. The output
// is not empty, has the op's own layout and overlaps no input.
struct Call {
  const Op& op;
  const Attributes& attributes;
  std::span<const View> inputs;
  const View& output;
  // What `pack` made of inputs[1], whose own data is then absent.
  const View* packed = nullptr;
  Epilogue epilogue = {};
  // The results after the first. With these, any output may be empty, but not all.
  std::span<const View> more_outputs = {};
};

// For a table of drivers: one that serves several ops, with its last argument filled in.
template <auto kDriver, auto kVariant, class... Arguments>
auto with(Arguments... arguments) {
  return kDriver(arguments..., kVariant);
}

// Tiny chains and calls that follow each other, as one kernel that takes a program's starts.
class KernelList {
 public:
  virtual ~KernelList() = default;
  // Each gives false, and adds nothing, for work that does not suit a list. The locations are those
  // of the inputs, any addends and the output. Nothing is read packed.
  virtual bool add(const Chain& chain, std::span<const Location> locations) = 0;
  virtual bool add(const Call& call, std::span<const Location> locations) = 0;
  virtual int64_t room_bytes() const = 0;
  virtual std::unique_ptr<PreparedKernel> finish() = 0;
};

// A GPU's back end also meets inputs on the host. Each is one number, perhaps broadcast.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::shared_ptr<Buffer> allocate(int64_t bytes) = 0;
  virtual void run(const Chain& chain) = 0;
  virtual void run(const Call& call) = 0;

  // For a chain that will run often, or null if that gains nothing. Only an input that is a
  // constant number has data. The links must outlive the result.
  virtual std::unique_ptr<PreparedKernel> prepare(const Chain& /*chain*/) { return nullptr; }
  // Likewise. Addends count as inputs, and `packed` takes the place of the second.
  virtual std::unique_ptr<PreparedKernel> prepare(const Call& /*call*/) { return nullptr; }
  // Null if it has no lists. `room` is where one keeps the values between a chain's links.
  virtual std::unique_ptr<KernelList> start_list(Location /*room*/) { return nullptr; }

  // Whether it would run this nest (ops/nest.h) well. Only such a nest is prepared.
  virtual bool takes_nest(const Nest& /*nest*/) { return false; }
  virtual std::unique_ptr<PreparedKernel> prepare_nest(const Nest& /*nest*/) { return nullptr; }

  virtual bool takes_epilogue(const Op& op, DType dtype) = 0;

  // Names the form in which `op` would rather have a constant second operand of this type, or
  // gives nothing. Equal names for equal constants mean equal results from `pack`.
  virtual std::optional<std::string> packing(const Op& op, const Attributes& attributes,
                                             const Type& weights) = 0;
  virtual Array pack(const Op& op, const Attributes& attributes, const View& weights) = 0;
  // What would rebuild the weights from this result of `pack`, if anything can.
  virtual std::function<Array()> unpacker(const Attributes& /*attributes*/, const Type& /*weights*/,
                                          const Array& /*packed*/) {
    return nullptr;
  }
};

// A back end is spared a call that has nothing to write.
inline void run_on(Backend& backend, const Call& call) {
  const auto is_empty = [](const View& view) { return view.count() == 0; };
  if (!is_empty(call.output) || !std::ranges::all_of(call.more_outputs, is_empty)) {
    backend.run(call);
  } else if (call.op.check_when_empty != nullptr) {
    call.op.check_when_empty(call);
  }
}

// Turns row-major inputs into row-major outputs.
using Routine = std::function<void(std::span<const View> inputs, std::span<const View> outputs)>;

// Work is queued in one stream, and the host waits for it only to read a result.
class GpuBackend : public Backend {
 public:
  virtual void upload(std::byte* to, const std::byte* from, int64_t bytes) = 0;
  virtual void download(std::byte* to, const std::byte* from, int64_t bytes) = 0;
  virtual void wait() = 0;
  // Gives the pool's unused memory back to the driver.
  virtual void trim() = 0;

  // The same routine with its launches recorded, if that pays. Its types must never change.
  virtual Routine replayed(Routine routine, int64_t kernels) = 0;

  // Exchange with another library, which works in `stream`, numbered as DLPack does.
  virtual std::shared_ptr<Buffer> borrow(const View& view, std::shared_ptr<Buffer> owner,
                                         intptr_t stream) = 0;
  virtual void lend(const Buffer& buffer, intptr_t stream) = 0;
};

Backend& cpu_backend();
// Loads the CUDA library on first use. It fails with the reason if the GPU cannot be used.
GpuBackend& gpu_backend(Device device);
int gpu_count();

inline Backend& backend_for(Device device) {
  return device == Device::cpu ? cpu_backend() : gpu_backend(device);
}

}  // namespace ndb
