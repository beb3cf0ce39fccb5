// Convolution and calculus on samples.
#include "functions/table.h"

namespace ndb::functions {

void add_signals(Table& /*table*/) {}

}  // namespace ndb::functions
