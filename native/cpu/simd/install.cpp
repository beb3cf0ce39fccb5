#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {

void install(Kernels& table) {
  install_formulas(table);
  install_integers(table);
  install_copies(table);
  install_special(table);
  install_complex(table);
  install_reductions(table);
  install_terms(table);
  install_nests(table);
  install_tiles(table);
  install_sparse(table);
  install_depthwise(table);
  install_vector_products(table);
  install_small_products(table);
  install_narrow_convolution(table);
  install_interleaved(table);
  install_winograd(table);
  install_pooling(table);
  install_random(table);
  install_sorting(table);
  install_indexing(table);
  install_boxes(table);
  install_instructions(table);
  install_elimination(table);
  install_reflections(table);
  install_small_matrices(table);
  install_fourier(table);
  install_signals(table);
}

}  // namespace ndb::cpu::NDB_ISA
