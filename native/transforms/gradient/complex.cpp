// The gradient of a complex value is those of its two parts, as a complex number.
#include "functions/complex.h"

#include "transforms/gradient/rules.h"

namespace ndb::gradient {

void add_complex_rules(RuleTable& t) {
  using enum Kind;
  t.define("to_pairs", routing, {[](V g) { return from_pairs(g); }});
  t.define("from_pairs", routing, {[](V g) { return to_pairs(g); }});
  t.define("real_part", selecting, {[](V g) { return op<"from_parts">({g, 0}); }});
  t.define("imag_part", selecting, {[](V g) { return op<"from_parts">({0, g}); }});
  t.define("from_parts", routing,
           {[](V g) { return real_part(g); }, [](V g) { return imaginary_part(g); }});
}

}  // namespace ndb::gradient
