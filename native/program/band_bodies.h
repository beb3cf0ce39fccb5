// Turns a range of kernels into one step of bands.
#pragma once

#include <map>

#include "program/bands.h"
#include "program/cuts.h"

namespace ndb {

// Each kernel's cut axis is a whole number of positions for each unit, and a unit reads nothing
// that another writes.
struct KernelRange {
  struct Member {
    const Plan::Kernel* kernel;
    Cut cut;
  };
  struct Written {
    int64_t bytes;  // that the units share equally
    int uses = 0;
  };

  std::vector<Member> members;
  std::map<int, Written> written;  // by storage
  int64_t units = 0;
};

// `edges` are the units where bands begin, and then their end. `uses` counts each storage's readers
// and writers in the whole plan. Each body is planned for so many `threads`.
std::optional<Step> banded(Plan& plan, Backend& backend, const KernelRange& range,
                           std::span<const int64_t> edges, std::span<const int> uses,
                           int64_t threads);

}  // namespace ndb
