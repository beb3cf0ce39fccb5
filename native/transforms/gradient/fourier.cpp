// The rules for fourier.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_fourier_rules(RuleTable& /*t*/) {}

}  // namespace ndb::gradient
