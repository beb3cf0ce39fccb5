// Orthogonal decompositions, and what is computed from them.
#include "functions/table.h"

namespace ndb::functions {

void add_decompositions(Table& /*table*/) {}

}  // namespace ndb::functions
