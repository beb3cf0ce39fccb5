// Joins large chains and reductions into nests (ops/nest.h). It works on planned kernels, whose
// strides say how each reads the others, whatever views lie between them.
#pragma once

#include "program/plan.h"

namespace ndb {

// The outputs must be placed, and the arena not yet laid out.
void form_nests(Plan& plan, const Graph& graph, Backend& backend);

}  // namespace ndb
