import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import ndbridge as nd
from support import run_python, workload


@pytest.mark.every_isa
def test_any_number_of_threads(set_threads):
    set_threads(1)
    alone = workload.digests()
    for count in (2, 5, 3):
        set_threads(count)
        assert workload.digests() == alone


def test_callers_that_compete_for_the_pool(set_threads):
    set_threads(3)
    expected = workload.digests()
    with ThreadPoolExecutor(4) as pool:
        for call in [pool.submit(workload.digests) for _ in range(8)]:
            assert call.result() == expected


@pytest.mark.skipif("avx512" not in nd.available_isas(), reason="needs AVX2 and AVX-512")
def test_avx2_and_avx512():
    code = "import json; from support import workload; print(json.dumps(workload.digests()))"
    narrow, wide = (run_python(code, NDBRIDGE_ISA=isa).stdout for isa in ("avx2", "avx512"))
    assert json.loads(narrow) == json.loads(wide)
