// Fourier transforms.
#include "functions/table.h"

namespace ndb::functions {

void add_fourier(Table& /*table*/) {}

}  // namespace ndb::functions
