import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, run_python

PRELUDE = """
        import os, threading
        import numpy as np, ndbridge as nd

        def threads():
            return len(os.listdir("/proc/self/task"))
"""


def test_workers_start_with_the_first_large_op():
    code = """
        before = threads()
        nd.ones(1000) + 1
        after_small = threads()
        nd.ones(10**6) + 1
        print(after_small - before, threads() - before)
    """
    assert run_python(PRELUDE + code, NDBRIDGE_NUM_THREADS="4").stdout == "0 3\n"


def test_a_forked_child_has_its_own_workers_whatever_other_threads_were_doing():
    code = """
        import signal
        a = nd.ones((200, 200))
        compiled = nd.compile(lambda x: x @ a + 1)
        stop = threading.Event()

        def work(job):
            size = 0
            while not stop.is_set():
                job(size := size % 100 + 1)

        jobs = [lambda _: a @ a, lambda n: nd.empty(9000 * n), lambda n: compiled(a[:n])]
        busy = [threading.Thread(target=work, args=[job]) for job in jobs]
        for thread in busy:
            thread.start()
        statuses = set()
        for _ in range(25):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                right = compiled(a).sum().item() == 201 * 200 * 200
                os._exit(0 if right and threads() == 3 else 1)
            statuses.add(os.waitpid(child, 0)[1])
        stop.set()
        print(statuses, (a @ a).sum().item())
    """
    assert run_python(PRELUDE + code, NDBRIDGE_NUM_THREADS="3").stdout == "{0} 8000000.0\n"


def test_a_forked_child_follows_its_own_affinity():
    code = """
        nd.ones(10**6)
        if os.fork() == 0:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            print(nd.get_num_threads())
        else:
            os.wait()
    """
    assert run_python(PRELUDE + code, NDBRIDGE_NUM_THREADS="").stdout == "1\n"


def test_python_exits_cleanly_while_daemon_threads_use_arrays():
    code = """
        def multiply():
            while True:
                nd.asarray(np.ones((200, 200))) @ nd.ones((200, 200))
                working.set()

        working = threading.Event()
        for _ in range(3):
            threading.Thread(target=multiply, daemon=True).start()
        working.wait()
    """
    assert run_python(PRELUDE + code).stderr == ""


def test_a_lender_that_ends_the_releasing_thread_does_not_abort_the_process():
    """Python does that at exit, to a daemon thread that is freeing borrowed memory."""
    code = """
        import ctypes
        from ndbridge._core.abi import ffi, lib

        address = ctypes.cast(ctypes.CDLL(None).pthread_exit, ctypes.c_void_p).value
        byte = ffi.new("bool*")
        view = ffi.new("ndb_view*", {"data": byte})
        array = lib.ndb_array_borrow(view, ffi.cast("void(*)(void*)", address), ffi.NULL)
        thread = threading.Thread(target=lib.ndb_array_release, args=[array], daemon=True)
        thread.start()
        thread.join(0.3)
        print(bool(array), thread.is_alive())
    """
    assert run_python(PRELUDE + code).stdout == "True True\n"


@pytest.fixture(scope="module")
def quota_program(tmp_path_factory):
    if shutil.which("c++") is None:
        pytest.skip("needs a C++ compiler")
    program = tmp_path_factory.mktemp("quota") / "print_quota"
    sources = [Path(__file__).with_name("print_quota.cpp"), "native/core/machine.cpp"]
    command = ["c++", "-std=c++20", "-Inative", "-Inative/include", *sources, "-o", program]
    subprocess.run(command, cwd=ROOT, check=True)
    return program


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


CGROUPS = {
    "no cgroups": ("", {}, "none"),
    "v2, unlimited": ("0::/", {"cpu.max": "max 100000"}, "none"),
    "v2, rounded up": ("0::/", {"cpu.max": "150000 100000"}, "2"),
    "v2, under one processor": ("0::/a", {"a/cpu.max": "1000 100000"}, "1"),
    "v2, a tighter ancestor": (
        "0::/a/b:c",
        {"a/cpu.max": "30 10", "a/b:c/cpu.max": "80 10", "other/cpu.max": "10 10"},
        "3",
    ),
    "v2, a container that sees only its own": ("0::/host/path", {"cpu.max": "40 10"}, "4"),
    "v2, nonsense": ("0::/", {"cpu.max": "100 0"}, "none"),
    "v1, unlimited": ("3:cpu,cpuacct:/", v1("cpu", -1), "none"),
    "v1, beside other controllers": (
        "5:cpuset:/other\n3:cpu,cpuacct:/job\n0::/",
        v1("cpu", -1) | v1("cpu/job", 250000) | v1("cpu/other", 100000),
        "3",
    ),
    "v1, a container that sees only its own": ("3:cpuacct,cpu:/docker/id", v1("cpu", 200000), "2"),
}


@pytest.mark.parametrize(("memberships", "files", "expected"), CGROUPS.values(), ids=CGROUPS)
def test_cgroup_quota(quota_program, tmp_path, memberships, files, expected):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert subprocess.check_output([quota_program, tmp_path], text=True) == expected
