#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {

void install_small_matrices(Kernels& /*table*/) {}

}  // namespace ndb::cpu::NDB_ISA
