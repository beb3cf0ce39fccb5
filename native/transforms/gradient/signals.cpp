// The rules for signals.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_signal_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
