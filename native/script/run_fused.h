#pragma once

#include "program/graph_builder.h"

namespace ndb {

// Applies a body. On arrays its ops run as one program, which fuses them, reuses their temporaries,
// and takes what they make on the host to the inputs' device.
Values run_fused(const Body& body, Values inputs);

}  // namespace ndb
