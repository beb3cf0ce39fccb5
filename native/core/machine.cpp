#include "core/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <vector>

#include "core/shape.h"

namespace ndb {
namespace {

// The folders of this process's cgroup and its ancestors, under cgroups v2 and v1. A limit on any
// of them binds. In a container only the topmost may exist.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool unified = controllers.empty();
    const bool listed = join(",", controllers, ",").find(join(",", controller, ",")) != path.npos;
    if (!unified && !listed) continue;
    for (size_t end = path.size(); end != path.npos;
         end = end > 0 ? path.rfind('/', end - 1) : path.npos) {
      folders.push_back(
          join(root, "/sys/fs/cgroup/", unified ? "" : controller, path.substr(0, end)));
    }
  }
  return folders;
}

// Reading stops at "max", which like a missing file means no limit.
std::vector<int64_t> numbers_in(std::initializer_list<std::string> paths) {
  std::vector<int64_t> numbers;
  for (const std::string& path : paths) {
    std::ifstream file(path);
    file.imbue(std::locale::classic());
    for (int64_t number = 0; file >> number && number > 0;) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::optional<int64_t> processor_quota(const std::string& root) {
  std::optional<int64_t> quota;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    const std::vector<int64_t> time_and_period = numbers_in(
        {folder + "/cpu.max", folder + "/cpu.cfs_quota_us", folder + "/cpu.cfs_period_us"});
    if (time_and_period.size() != 2) continue;
    const int64_t processors = divide_up(time_and_period[0], time_and_period[1]);
    quota = std::min(quota.value_or(processors), processors);
  }
  return quota;
}

int usable_processors() {
  cpu_set_t allowed;
  const int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<int>(std::min(count, processor_quota().value_or(count)));
}

int64_t usable_memory() {
  static const int64_t bytes = [] {
    struct sysinfo machine{};
    sysinfo(&machine);
    auto memory = static_cast<int64_t>(machine.totalram * machine.mem_unit);
    for (const std::string& folder : cgroup_folders("", "memory")) {
      for (const int64_t limit :
           numbers_in({folder + "/memory.max", folder + "/memory.limit_in_bytes"})) {
        memory = std::min(memory, limit);
      }
    }
    return memory + static_cast<int64_t>(machine.totalswap * machine.mem_unit);
  }();
  return bytes;
}

}  // namespace ndb
