"""Unsets the variables that can hold a peer back. Import it before any peer: they read them once.

OPENBLAS_CORETYPE=Haswell, for one, halves NumPy's matmul on a processor with AVX-512.
"""

import os

# Each library has many that pick its kernels or limit its threads, so all of its variables go.
_PREFIXES = (
    *("OPENBLAS_", "GOTO", "BLIS_", "MKL_", "NVPL_"),
    *("OMP_", "GOMP_", "KMP_", "TBB_"),
    *("NPY_", "NUMPY_", "NUMEXPR_"),
    *("ATEN_", "DNNL_", "ONEDNN_", "MKLDNN_", "ORT_", "OV_"),
    *("ND4J_", "SD_"),
)
_unset = {name: os.environ.pop(name) for name in sorted(os.environ) if name.startswith(_PREFIXES)}

SUMMARY = f"Unset: {', '.join(map('='.join, _unset.items())) or 'nothing'}."
