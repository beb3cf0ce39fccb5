// The parts of complex numbers.
#include "functions/complex.h"

#include "functions/table.h"

namespace ndb::functions {

Value from_parts(const Value& real, const Value& imaginary) {
  return from_pairs(stack({real, imaginary}, -1));
}

Value real_part(const Value& x) { return is_complex(x.dtype) ? at(to_pairs(x), -1, 0) : x; }

Value imaginary_part(const Value& x) { return at(to_pairs(x), -1, 1); }

Value conjugated(const Value& x) {
  return is_complex(x.dtype) ? from_parts(real_part(x), op<"negative">({imaginary_part(x)})) : x;
}

void add_complex(Table& /*table*/) {}

}  // namespace ndb::functions
