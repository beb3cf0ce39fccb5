// The rules for special.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_special_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
