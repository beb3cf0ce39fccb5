// Small kernels of a program, with all but their addresses settled. In a loop's step, working that
// out would take several times as long as the kernel.
#pragma once

#include "cpu/kernels.h"
#include "ops/backend.h"

namespace ndb::cpu {

// `run` takes the starts.
template <class Run>
std::unique_ptr<PreparedKernel> prepared(Run run) {
  class Kernel final : public PreparedKernel {
   public:
    explicit Kernel(Run&& run) : run_(std::move(run)) {}
    void run(std::byte* const* starts) const override { run_(starts); }

   private:
    Run run_;
  };
  return std::make_unique<Kernel>(std::move(run));
}

std::unique_ptr<KernelList> start_instruction_list(Location room);
std::unique_ptr<PreparedKernel> prepare_nest(const Nest& nest);

// Each gives null for work that it does not suit.
std::unique_ptr<PreparedKernel> prepare_copy(const View& from, const View& to);
std::unique_ptr<PreparedKernel> prepare_concat(const Call& call);
std::unique_ptr<PreparedKernel> prepare_update(const Call& call);
std::unique_ptr<PreparedKernel> prepare_matmul(const Call& call);
std::unique_ptr<PreparedKernel> prepare_gather(const Call& call);
std::unique_ptr<PreparedKernel> prepare_reduce(const Call& call, Reducer reducer);

}  // namespace ndb::cpu
