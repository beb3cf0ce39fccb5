// The rules for solvers.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_solver_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
