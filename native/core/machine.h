// How much of the machine this process may use, which in a container is less than it has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ndb {

// The smaller of the affinity mask and the cgroup's quota.
int usable_processors();

// Physical memory, or the cgroup's limit if that is lower, plus swap.
int64_t usable_memory();

// The processors' worth of time that cgroups allow, rounded up. `root` stands for "/".
std::optional<int64_t> processor_quota(const std::string& root = "");

}  // namespace ndb
