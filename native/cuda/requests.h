// All that passes between the engine and the CUDA library. Each has a C++ runtime of its own, so
// only plain data crosses, and no exception does.
#pragma once

#include <variant>

#include "cuda/jobs.h"
#include "ndbridge.h"
#include "ops/formulas.h"

namespace ndb::cuda {

// The only request that is not addressed to one GPU. It fails with the reason if there is none.
struct CountGpus {
  int* count;
};

// Memory is taken and given back in the stream's order, without a wait.
struct Allocate {
  int64_t bytes;
  std::byte** data;
};
struct Free {
  std::byte* data;
};
struct Trim {};
struct Clear {
  std::byte* data;
  int64_t bytes;
};

// After either returns, the host's memory is the caller's again.
struct Upload {
  std::byte* to;
  const std::byte* from;
  int64_t bytes;
};
struct Download {
  std::byte* to;
  const std::byte* from;
  int64_t bytes;
};

struct Wait {
  bool for_every_stream;
};

// Makes another library's stream wait for ours, or ours for it.
struct OrderStreams {
  intptr_t other;
  bool ours_first;
};
struct CheckPointer {
  const std::byte* data;
};

// Between these two, jobs are recorded and not run. If another thread waits for the whole GPU
// meanwhile, CUDA voids the recording: the jobs that follow fail, and no graph is given.
struct BeginGraph {};
struct EndGraph {
  void** graph;
};
struct LaunchGraph {
  void* graph;
};
struct DestroyGraph {
  void* graph;
};

template <class... Requests>
struct OneOf {
  using Pointer = std::variant<const Requests*...>;

  // Changes when a request's size or the numbering of formulas does.
  static constexpr uint64_t fingerprint() {
    uint64_t hash = 0;
    ((hash = hash * 31 + sizeof(Requests)), ...);
    for_each_formula(kFormulas, [&]<class F>(int /*position*/, F) {
      for (const char letter : std::string_view(F::name)) hash = hash * 31 + letter;
    });
    return hash;
  }
};

using Request = OneOf<CountGpus, Allocate, Free, Trim, Clear, Upload, Download, Wait, OrderStreams,
                      CheckPointer, BeginGraph, EndGraph, LaunchGraph, DestroyGraph, ChainJob,
                      IotaJob, ReduceJob, ScanJob, SoftmaxJob, LayerNormJob, LocateJob, GatherJob,
                      ScatterJob, KeysJob, SortJob, SearchJob, SuppressJob, ProductJob, UnfoldJob,
                      ConvolveJob, PoolJob, DrawJob, ShuffleJob, PoolGradientJob>;

constexpr size_t kMessageBytes = 512;

// The library's only export, named `ndb_cuda_library`. Calls for one GPU must not overlap.
struct Library {
  uint64_t fingerprint;
  ndb_status (*perform)(int gpu, const Request::Pointer* request, char* message);
};

}  // namespace ndb::cuda
