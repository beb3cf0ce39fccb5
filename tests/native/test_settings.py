import os

import pytest

import ndbridge as nd
from support import run_python

REPORT = "import ndbridge as nd; print(nd.isa(), nd.get_num_threads())"


def test_the_environment_sets_the_instruction_set_and_threads():
    slowest = nd.available_isas()[0]
    result = run_python(REPORT, NDBRIDGE_ISA=slowest, NDBRIDGE_NUM_THREADS="7")
    assert result.stdout.split() == [slowest, "7"]


def test_the_defaults_are_the_fastest_set_and_the_processors_allowed():
    pinned = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); {REPORT}"
    result = run_python(pinned, NDBRIDGE_ISA="", NDBRIDGE_NUM_THREADS="")
    assert result.stdout.split() == [nd.available_isas()[-1], "1"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("NDBRIDGE_ISA", "mmx", "is 'mmx', but this processor runs only: "),
        ("NDBRIDGE_ISA", "\x1b[2J", "is '?[2J'"),
        ("NDBRIDGE_NUM_THREADS", "two", "must be a whole number, got 'two'"),
        ("NDBRIDGE_NUM_THREADS", "0", "must be from 1 to 1024, got 0"),
    ],
)
def test_a_bad_variable_is_named_on_import(name, value, message):
    result = run_python("import ndbridge", check=False, **{name: value})
    assert result.returncode == 1
    assert f"ValueError: {name} {message}" in result.stderr


def test_set_num_threads(set_threads):
    set_threads(3)
    for count in (0, -1, 1025):
        with pytest.raises(ValueError, match="from 1 to 1024"):
            set_threads(count)
    with pytest.raises(TypeError):
        set_threads(2.0)
    assert nd.get_num_threads() == 3


def test_import_loads_only_numpy_cffi_and_the_standard_library():
    result = run_python("""
        import sys
        before = set(sys.modules)
        import ndbridge
        packages = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*sorted(packages - sys.stdlib_module_names), "ndbridge.infer" in sys.modules)
    """)
    assert result.stdout.split() == ["_cffi_backend", "ndbridge", "numpy", "False"]
