// One GPU's stream, pool and cuBLAS handle, and the launching of kernels.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "core/error.h"
#include "cuda/requests.h"

namespace ndb::cuda {

void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);
#define NDB_CHECK(function, ...) ::ndb::cuda::check(function(__VA_ARGS__), #function)

// It lives as long as the process.
struct Context {
  int gpu = 0;
  size_t memory_bytes = 0;
  cudaMemPool_t pool = nullptr;
  cudaEvent_t event = nullptr;
  // A blocking stream, so work in the default stream, as PyTorch's and CuPy's is, stays in order.
  cudaStream_t queue = nullptr;
  // Recording in a blocking stream would make other threads' use of the default stream an error.
  cudaStream_t recorder = nullptr;
  bool recording = false;

  cublasHandle_t blas = nullptr;  // made by the first product
  cudaStream_t blas_stream = nullptr;
  std::byte* blas_workspace = nullptr;

  cudaStream_t stream() const { return recording ? recorder : queue; }
};

void perform(Context& context, const Allocate& request);
void perform(Context& context, const ChainJob& job);
void perform(Context& context, const IotaJob& job);
void perform(Context& context, const ReduceJob& job);
void perform(Context& context, const ScanJob& job);
void perform(Context& context, const SoftmaxJob& job);
void perform(Context& context, const LayerNormJob& job);
void perform(Context& context, const LocateJob& job);
void perform(Context& context, const GatherJob& job);
void perform(Context& context, const ScatterJob& job);
void perform(Context& context, const KeysJob& job);
void perform(Context& context, const SortJob& job);
void perform(Context& context, const SearchJob& job);
void perform(Context& context, const SuppressJob& job);
void perform(Context& context, const ProductJob& job);
void perform(Context& context, const UnfoldJob& job);
void perform(Context& context, const ConvolveJob& job);
void perform(Context& context, const PoolJob& job);
void perform(Context& context, const PoolGradientJob& job);
void perform(Context& context, const DrawJob& job);
void perform(Context& context, const ShuffleJob& job);

constexpr int kBlock = 256;

template <class Job>
void launch(Context& context, void (*kernel)(Job), const Job& job, int64_t threads,
            int block = kBlock, size_t shared_bytes = 0) {
  static_assert(sizeof(Job) <= 4096, "the most that a kernel's arguments may always take");
  const int64_t blocks = (threads + block - 1) / block;
  if (blocks == 0) return;
  require(blocks <= INT32_MAX, "the op needs ", threads, " threads, more than a GPU can start");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(block);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = context.stream();
  NDB_CHECK(cudaLaunchKernelEx, &config, kernel, job);
}

__device__ __forceinline__ int64_t thread_number() {
  return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class Job>
struct Counted {
  Job job;
  int64_t count;
};

template <class Body, class Job>
__global__ void __launch_bounds__(kBlock) each(const __grid_constant__ Counted<Job> work) {
  if (thread_number() < work.count) Body::run(work.job, thread_number());
}

// Runs Body::run(job, i) for each i below `count`, in a thread of its own.
template <class Body, class Job>
void for_each(Context& context, const Job& job, int64_t count) {
  launch<Counted<Job>>(context, each<Body, Job>, {job, count}, count);
}

// Whether this thread is the one to describe the fault.
__device__ __forceinline__ bool raise(Fault* fault, const char* message) {
  if (atomicCAS(&fault->raised, 0U, 1U) != 0) return false;
  fault->message = message;
  return true;
}

}  // namespace ndb::cuda
