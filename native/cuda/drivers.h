// One driver for each op that has a GPU kernel. A driver turns shapes into jobs, within a turn.
#pragma once

#include "cuda/gpu.h"

namespace ndb::cuda {

void run_chain(Gpu& gpu, const Chain& chain);
void iota(Gpu& gpu, const Call& call);

void reduce(Gpu& gpu, const Call& call, Merge merge);
void scan(Gpu& gpu, const Call& call, Merge merge);
void softmax(Gpu& gpu, const Call& call, bool logarithm);
void layer_norm(Gpu& gpu, const Call& call);
void find_extreme(Gpu& gpu, const Call& call, Merge merge);

void gather(Gpu& gpu, const Call& call);
void scatter(Gpu& gpu, const Call& call);
void take_along(Gpu& gpu, const Call& call);
void find(Gpu& gpu, const Call& call);

void sort(Gpu& gpu, const Call& call, bool gives_positions);
void search_sorted(Gpu& gpu, const Call& call);
void suppress(Gpu& gpu, const Call& call);

void draw(Gpu& gpu, const Call& call, DrawJob::Kind kind);
void draw_permutation(Gpu& gpu, const Call& call);

void matmul(Gpu& gpu, const Call& call);
void convolve(Gpu& gpu, const Call& call);
void pool(Gpu& gpu, const Call& call, bool averages);
void conv_weight_gradient(Gpu& gpu, const Call& call);
void pool_gradient(Gpu& gpu, const Call& call);
Array pack_convolution(const View& weights);

Routine replayed(Gpu& gpu, Routine routine, int64_t kernels);

// ---- What drivers share ----

// 0, 1, ..., count - 1.
Array counting(Gpu& gpu, int64_t count);

// Stably, by the lowest `bits` of the keys. Both are row-major and have 64-bit elements.
struct Sorted {
  Array keys;
  Array values;
};
Sorted sort_pairs(Gpu& gpu, const View& keys, const View& values, int bits);

// out = indexed at these offsets from its own. Both broadcast to `out`.
void take(Gpu& gpu, const View& indexed, const View& offsets, const View& out,
          const Fault* fault = nullptr);

// A number from the host, or a view with at most one axis.
Parameter parameter_of(const View& view);

// Calls `visit` with a grid that covers `last`, nested as its memory is, and with each view's and
// then its own strides on that grid. That is one call, unless too many axes refuse to merge.
using GridVisitor = std::function<void(const Grid&, std::span<const Strided>)>;
void for_each_grid(std::span<const View> views, const View& last, const GridVisitor& visit);

}  // namespace ndb::cuda
