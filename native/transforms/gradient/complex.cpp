// The rules for complex.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_complex_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
