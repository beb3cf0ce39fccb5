// A driver for each op of ops/matrix_rules.cpp.
#pragma once

#include "ops/backend.h"

namespace ndb::cpu::linalg {

void cholesky(const Call& call);
void inv(const Call& call);
void det(const Call& call);
void slogdet(const Call& call);
void lu(const Call& call);
void solve(const Call& call);
void solve_triangular(const Call& call);

void qr(const Call& call);
void qr_r(const Call& call);
void eigh(const Call& call);
void eigvalsh(const Call& call);
void svd(const Call& call);
void svdvals(const Call& call);

void eig(const Call& call);
void eigvals(const Call& call);
void expm(const Call& call);

// Does the call with a matrix in each lane, if its op, dtype and the size of one matrix suit that.
bool run_in_lanes(const Call& call);

template <void (*kDriver)(const Call&)>
void unless_small(const Call& call) {
  if (!run_in_lanes(call)) kDriver(call);
}

}  // namespace ndb::cpu::linalg
