// Linear systems, inverses and determinants.
#include "functions/table.h"

namespace ndb::functions {

void add_solvers(Table& /*table*/) {}

}  // namespace ndb::functions
