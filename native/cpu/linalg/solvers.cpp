#include "cpu/linalg/drivers.h"

namespace ndb::cpu::linalg {

void cholesky(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void inv(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void det(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void slogdet(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void lu(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void solve(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void solve_triangular(const Call& call) {
  fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet");
}

}  // namespace ndb::cpu::linalg
