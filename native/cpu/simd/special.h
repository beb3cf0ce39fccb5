// The special functions' part of `install_formulas`.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu::NDB_ISA {

void install_special(Kernels& table);

}  // namespace ndb::cpu::NDB_ISA
