// Replaces each op that stands for several by those, which can then fuse and share the arena. It
// also drops an update that replaces a whole array.
#pragma once

#include "program/graph.h"

namespace ndb {

Graph expanded(Graph graph);

}  // namespace ndb
