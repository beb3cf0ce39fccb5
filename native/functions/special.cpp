// Special functions.
#include "functions/table.h"

namespace ndb::functions {

void add_special(Table& /*table*/) {}

}  // namespace ndb::functions
