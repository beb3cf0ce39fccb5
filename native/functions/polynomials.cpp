// Polynomials.
#include "functions/table.h"

namespace ndb::functions {

void add_polynomials(Table& /*table*/) {}

}  // namespace ndb::functions
