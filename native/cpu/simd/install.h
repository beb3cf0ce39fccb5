// Each kernel file is compiled once per instruction set, into the namespace that NDB_ISA names,
// and puts its kernels in the table.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu::NDB_ISA {

void install(Kernels& table);
void install_formulas(Kernels& table);
void install_special(Kernels& table);
void install_complex(Kernels& table);
void install_integers(Kernels& table);
void install_copies(Kernels& table);
void install_reductions(Kernels& table);
void install_terms(Kernels& table);
void install_nests(Kernels& table);
void install_tiles(Kernels& table);
void install_sparse(Kernels& table);
void install_depthwise(Kernels& table);
void install_vector_products(Kernels& table);
void install_small_products(Kernels& table);
void install_narrow_convolution(Kernels& table);
void install_interleaved(Kernels& table);
void install_winograd(Kernels& table);
void install_pooling(Kernels& table);
void install_random(Kernels& table);
void install_sorting(Kernels& table);
void install_indexing(Kernels& table);
void install_boxes(Kernels& table);
void install_instructions(Kernels& table);
void install_elimination(Kernels& table);
void install_reflections(Kernels& table);
void install_small_matrices(Kernels& table);
void install_fourier(Kernels& table);
void install_signals(Kernels& table);

// Calls body(T{}, dtype's index, that dtype's kernels) for float and for double.
template <class Body>
void for_each_float(Kernels& table, const Body& body) {
  body(float{}, index_of(DType::float32), table.floats[0]);
  body(double{}, index_of(DType::float64), table.floats[1]);
}

}  // namespace ndb::cpu::NDB_ISA
