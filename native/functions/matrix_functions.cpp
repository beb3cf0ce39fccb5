// General eigenproblems, powers and exponentials of matrices.
#include "functions/table.h"

namespace ndb::functions {

void add_matrix_functions(Table& /*table*/) {}

}  // namespace ndb::functions
