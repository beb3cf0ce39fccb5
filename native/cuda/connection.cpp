#include "cuda/connection.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "ops/backend.h"

namespace ndb::cuda {
namespace {

std::atomic<bool> forked{false};

constexpr const char* kHowToBuild =
    "`make cuda` in ndbridge's source folder (add GPU_PYTHON=python if pip installed ndbridge)";

// The one that is named, or else the one beside this library, whose name holds the release.
std::string library_path() {
  const char* named = secure_getenv("NDBRIDGE_CUDA_LIBRARY");
  if (named != nullptr && *named != '\0') return named;
  Dl_info engine{};
  dladdr(&forked, &engine);
  std::string path = engine.dli_fname;
  return path.insert(std::min(path.find_first_of("-.", path.rfind('/') + 1), path.size()), "_cuda");
}

struct Connection {
  const Library* library = nullptr;
  int gpus = 0;
  std::string obstacle;  // if there is no GPU

  Connection() {
    try {
      open(library_path());
    } catch (const Error& error) {
      gpus = 0;
      obstacle = error.what();
    }
  }

  void open(const std::string& path) {
    require(access(path.c_str(), F_OK) == 0, "there is no CUDA library at ", path,
            ". Build it with ", kHowToBuild, ", or name it in NDBRIDGE_CUDA_LIBRARY");
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) fail(NDB_DEVICE_ERROR, "the CUDA library cannot be loaded: ", dlerror());
    library = static_cast<const Library*>(dlsym(handle, "ndb_cuda_library"));
    require(library != nullptr && library->fingerprint == Request::fingerprint(), path,
            " is not the CUDA library of this build of ndbridge. Build it again with ",
            kHowToBuild);
    const CountGpus count{&gpus};
    send(0, &count);
    gpus = std::min(gpus, kMostGpus);
    require(gpus > 0, "there is no GPU");
  }

  void send(int gpu, Request::Pointer request) const {
    std::array<char, kMessageBytes> message;
    const ndb_status status = library->perform(gpu, &request, message.data());
    if (status != NDB_OK) fail(status, message.data());
  }
};

const Connection& connection() {
  if (forked) {
    fail(NDB_DEVICE_ERROR,
         "CUDA cannot be used in a process forked after it was started: start child processes "
         "with spawn, or fork before the first use of a GPU");
  }
  // Never destroyed: arrays may be freed while the process exits.
  static const Connection* const only = new Connection;
  return *only;
}

}  // namespace

bool is_forked() { return forked; }

void require_gpu(int gpu) {
  const Connection& found = connection();
  if (gpu < found.gpus) return;
  fail(NDB_DEVICE_ERROR, "device '", device_numbered(NDB_CUDA + gpu), "' is not available: ",
       found.gpus == 0 ? found.obstacle : join("the last GPU is cuda:", found.gpus - 1));
}

void send(int gpu, Request::Pointer request) { connection().send(gpu, request); }

}  // namespace ndb::cuda

int ndb::gpu_count() { return cuda::is_forked() ? 0 : cuda::connection().gpus; }
