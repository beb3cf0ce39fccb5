// The plans that are kept for later transforms.
#pragma once

namespace ndb::cpu::fourier {

// One that is in use lives until its transform ends.
void drop_plans();

}  // namespace ndb::cpu::fourier
