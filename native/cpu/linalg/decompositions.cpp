#include "cpu/linalg/drivers.h"

namespace ndb::cpu::linalg {

void qr(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void qr_r(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void eigh(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void eigvalsh(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void svd(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void svdvals(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }

}  // namespace ndb::cpu::linalg
