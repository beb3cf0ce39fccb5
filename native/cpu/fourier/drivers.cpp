#include "cpu/drivers.h"

namespace ndb::cpu {

void fft(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void rfft(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }
void irfft(const Call& call) { fail(NDB_NOT_IMPLEMENTED, call.op.name, " has no kernel yet"); }

}  // namespace ndb::cpu
