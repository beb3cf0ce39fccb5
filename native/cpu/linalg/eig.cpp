#include "cpu/linalg/drivers.h"

namespace ndb::cpu::linalg {

void eig(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void eigvals(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void expm(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }

}  // namespace ndb::cpu::linalg
