// The rules for Fourier transforms. Each is linear, so its rule is its adjoint.
#include "functions/fourier.h"

#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Scaling scaling(const Site& at) { return scaling_of(at.step.attributes); }

Value of_fft(const Site& at) {
  const Value back = fft_along(at.g, at.axis(), scaling(at), !at.step.attributes.flag("inverse"));
  return is_complex(at.x().dtype) ? back : real_part(back);
}

// Scales the frequencies that `irfft` counts twice: all but 0 and length / 2.
Value with_twins_scaled(V spectrum, int64_t axis, int64_t length, double factor) {
  const int along = normalize_axis(axis, spectrum.rank());
  const Value k = positions_on(spectrum.shape[along], along, spectrum.rank(), spectrum.device);
  const Value factors = where(equal(k, 0) | equal(k * 2, length), 1.0, factor);
  return spectrum * cast(factors, real_dtype(spectrum.dtype));
}

Value of_rfft(const Site& at) {
  const int64_t length = at.x().shape[normalize_axis(at.axis(), at.x().rank())];
  return irfft_along(with_twins_scaled(at.g, at.axis(), length, 0.5), at.axis(), scaling(at),
                     length);
}

Value of_irfft(const Site& at) {
  return with_twins_scaled(rfft_along(at.g, at.axis(), scaling(at)), at.axis(),
                           at.step.attributes.number("length"), 2);
}

}  // namespace

void add_fourier_rules(RuleTable& t) {
  t.define("fft", Kind::linear, {of_fft});
  t.define("rfft", Kind::linear, {of_rfft});
  t.define("irfft", Kind::linear, {of_irfft});
}

}  // namespace ndb::gradient
