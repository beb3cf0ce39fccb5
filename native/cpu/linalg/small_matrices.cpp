#include "cpu/linalg/drivers.h"

namespace ndb::cpu::linalg {

bool run_in_lanes(const Call& /*call*/) { return false; }

}  // namespace ndb::cpu::linalg
