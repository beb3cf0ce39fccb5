"""What any machine can check: the errors of a missing GPU."""

import pytest

import ndbridge as nd
from support import gpu_obstacle, run_python

ASK = """
    import ndbridge as nd
    try:
        nd.zeros(1, device="cuda")
    except RuntimeError as error:
        print(nd.devices(), nd.ones(2).sum().item(), error)
"""


def test_a_missing_or_wrong_library_says_how_to_get_it(tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    for path, cause in [
        (tmp_path / "absent.so", "Build it with `make cuda`"),
        (tmp_path / "text.so", "the CUDA library cannot be loaded"),
        (nd._core._native.__file__, "is not the CUDA library of this build"),
    ]:
        said = run_python(ASK, NDBRIDGE_CUDA_LIBRARY=str(path)).stdout
        assert said.startswith("['cpu'] 2.0 device 'cuda' is not available: ")
        assert cause in said


def test_the_real_library_loads_and_says_why_there_is_no_gpu():
    if "there is no CUDA library" in (gpu_obstacle() or ""):
        pytest.skip("`make cuda` has not been run")
    said = run_python(ASK, CUDA_VISIBLE_DEVICES="").stdout
    assert "is not available: cudaGetDeviceCount failed: " in said
    assert "There is no NVIDIA driver" in said or "no CUDA-capable device" in said


def test_nothing_loads_the_library_until_a_gpu_is_asked_for():
    maps = run_python("""
        import ndbridge as nd
        nd.compile(nd.exp)(nd.ones(3, device="cpu")).tolist()
        print(open("/proc/self/maps").read())
    """).stdout
    assert "libndbridge" in maps
    assert "libndbridge_cuda" not in maps
    assert "libcu" not in maps
