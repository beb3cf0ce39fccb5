// One driver for each op that is not a view. A driver splits the work and calls kernels.
#pragma once

#include "cpu/kernels.h"
#include "ops/backend.h"

namespace ndb::cpu {

void run_chain(const Chain& chain);
std::unique_ptr<PreparedKernel> prepare_chain(const Chain& chain);

void iota(const Call& call);

void reduce(const Call& call, Reducer reducer);
void scan(const Call& call, Reducer reducer);
void softmax(const Call& call, RowKernel FloatKernels::* which);
void layer_norm(const Call& call);

void gather(const Call& call);
void check(const Call& call);
void scatter(const Call& call);
void take_along(const Call& call);
void find(const Call& call);

void sort(const Call& call, bool gives_positions);
void top_k(const Call& call);
void find_extreme(const Call& call, Reducer reducer);
void search_sorted(const Call& call);
void suppress(const Call& call);

void draw_uniform(const Call& call);
void draw_normal(const Call& call);
void draw_bernoulli(const Call& call);
void draw_poisson(const Call& call);
void draw_integers(const Call& call);
void draw_wide(const Call& call, DrawKernel RandomKernels::* which);
void draw_permutation(const Call& call);

void fft(const Call& call);
void rfft(const Call& call);
void irfft(const Call& call);

void matmul(const Call& call);
void convolve(const Call& call);
void pool(const Call& call, void (*FloatKernels::*which)(const PoolRow&));
void conv_weight_gradient(const Call& call);
void pool_gradient(const Call& call, void (*FloatKernels::*which)(const PoolGradientRow&));

Array pack_matmul(const View& right);
Array pack_convolution(const Attributes& attributes, const View& weights);

}  // namespace ndb::cpu
