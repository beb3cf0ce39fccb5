// Prints the processor quota that the cgroup files under a folder set.
#include <cstdio>

#include "core/machine.h"

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::optional<int64_t> quota = ndb::processor_quota(arguments[1]);
  std::fputs(quota ? std::to_string(*quota).c_str() : "none", stdout);
}
