// The rules for matrix functions.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_matrix_function_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
