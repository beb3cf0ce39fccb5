"""Sets the variables that peers read. Import it before any peer: they read them once.

Those that can hold a peer back are unset. OPENBLAS_CORETYPE=Haswell, for one, halves NumPy's matmul
on a processor with AVX-512. With NDBRIDGE_ISA=avx2 the peers are held to AVX2, as we are.
"""

import os

HELD_TO_AVX2 = os.environ.get("NDBRIDGE_ISA") == "avx2"

# Each library has many that pick its kernels or limit its threads, so all of its variables go.
_PREFIXES = (
    *("OPENBLAS_", "GOTO", "BLIS_", "MKL_", "NVPL_"),
    *("OMP_", "GOMP_", "KMP_", "TBB_"),
    *("NPY_", "NUMPY_", "NUMEXPR_", "NUMBA_", "XLA_"),
    *("ATEN_", "DNNL_", "ONEDNN_", "MKLDNN_", "ORT_", "OV_"),
    *("ND4J_", "SD_"),
)
_unset = {name: os.environ.pop(name) for name in sorted(os.environ) if name.startswith(_PREFIXES)}

# PyTorch asks for huge pages only with this. NumPy does so by default.
os.environ["THP_MEM_ALLOC_ENABLE"] = "1"
# XLA makes one function of a loop only if a step touches under 1 KiB. Lifting that limit makes the
# Kalman filter of 4 states about 20 times as fast.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536"
)
if HELD_TO_AVX2:
    os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
    os.environ.update(
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
        OPENBLAS_CORETYPE="Haswell",
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",  # inside PyTorch and OpenVINO
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="",
    )

SUMMARY = f"Unset: {', '.join(map('='.join, _unset.items())) or 'nothing'}."
