#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {

void install_signals(Kernels& /*table*/) {}

}  // namespace ndb::cpu::NDB_ISA
