// The rules for decompositions.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_decomposition_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
