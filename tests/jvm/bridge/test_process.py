"""Starting, signals, forks and exits, where Python is the host."""

import signal
import zipfile

import pytest

from support.jdks import JAR

SHARES = """
a = nd.zeros(2)
jpype.JClass("org.ndbridge.NDArray").full((2,), np.float64(0.1)).copyTo(a)
print(a.tolist(), jvm.from_java(jvm.function(lambda x: 2 * x).apply(a)).tolist())
"""
SHARED = "[0.1, 0.1] [0.2, 0.2]\n"


@pytest.mark.parametrize("java_first", [False, True])
def test_joins_a_jvm_that_other_code_started(processes, jdk, java_first):
    classpath = [str(JAR)] if java_first else []
    code = f"""
import os, jpype, numpy as np
jpype.startJVM("--enable-native-access=ALL-UNNAMED", classpath={classpath})
if {java_first}:
    jpype.JClass("org.ndbridge.NDArray").ones(2).add(1.0)
import ndbridge as nd
from ndbridge import jvm
jvm.to_java(1.0)
{SHARES}
jvm.start(classpath=[os.environ["PROBE_CLASSES"]])
print(jpype.JClass("Probe").count(a))
try:
    jvm.start(options=["-Xmx1g"])
except RuntimeError as error:
    print(error)
"""
    refusal = "the JVM is running already, so it cannot be given ['-Xmx1g']\n"
    assert processes.finish(processes.python(code, jdk=jdk)) == (0, f"{SHARED}1\n{refusal}", "")


def test_a_second_core_is_refused(processes, tmp_path):
    """Under another SONAME, the jar's core is not taken for Python's."""
    with zipfile.ZipFile(JAR) as jar, zipfile.ZipFile(tmp_path / "other.jar", "w") as other:
        for name in jar.namelist():
            content = jar.read(name).replace(b"libndbridge-", b"libndbridgX-")
            other.writestr(name.replace("libndbridge-", "libndbridgX-"), content)
    code = """
        import jpype
        from ndbridge import jvm
        jpype.startJVM(classpath=["other.jar"])
        jvm.start()
    """
    status, _, errors = processes.finish(processes.python(code))
    assert status == 1
    assert "RuntimeError: Java has loaded its own copy of ndbridge's engine" in errors


def test_starts_on_another_thread_with_any_class_path(processes, tmp_path):
    (tmp_path / "größe é").symlink_to(processes.classes)
    code = f"""
import threading, jpype, numpy as np, ndbridge as nd
from ndbridge import jvm
thread = threading.Thread(target=jvm.start, kwargs={{"classpath": "größe é"}})
thread.start()
thread.join()
{SHARES}
print(jpype.JClass("Probe").count(a))
"""
    assert processes.finish(processes.python(code)) == (0, f"{SHARED}1\n", "")


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("jvm.start(); jpype.shutdownJVM()", "it has ended, and only a new process"),
        ("jpype.startJVM(); jpype.shutdownJVM()", "it has ended, and only a new process"),
        ("jvm.start(options=['-Xnonsense'])", "A process has only one attempt"),
    ],
)
def test_starting_is_not_advised_once_it_is_too_late(processes, ending, text):
    code = f"""
        import contextlib, jpype
        from ndbridge import jvm
        with contextlib.suppress(RuntimeError):
            {ending}
        for call in (lambda: jvm.to_java(1.0), jvm.start):
            try:
                call()
            except RuntimeError as error:
                print({text!r} in str(error))
    """
    assert processes.finish(processes.python(code))[:2] == (0, "True\nTrue\n")


def test_what_is_missing_is_named(processes, tmp_path):
    code = """
        import importlib.resources, os, pathlib, sys
        from unittest import mock
        from ndbridge import jvm
        assert "jpype" not in sys.modules

        def attempt(call=jvm.start):
            try:
                call()
            except Exception as error:
                print(error)

        with mock.patch.dict(sys.modules, jpype=None):
            attempt()
        import jpype
        with mock.patch.object(jpype, "__version__", "1.5.0"):
            attempt()
        with mock.patch.object(importlib.resources, "files", pathlib.Path):
            attempt()
        attempt(lambda: jvm.start(classpath=["absent.jar"]))
        attempt(lambda: jvm.to_java(1.0))
        os.environ["JAVA_HOME"] = os.environ["PATH"] = os.getcwd()
        attempt()
        del os.environ["JAVA_HOME"]
        attempt()
    """
    status, output, errors = processes.finish(processes.python(code))
    assert (status, errors) == (0, "")
    expected = [
        "needs JPype; install it with: pip install 'jpype1>=1.8.1'",
        "newer JPype than 1.5.0",
        "it has no jar. Install a JDK",
        "absent.jar', which does not exist",
        "call ndbridge.jvm.start() first",
        "which holds no JVM. Install a JDK",
        "there is no java command, and JAVA_HOME is not set. Install a JDK",
    ]
    for line, text in zip(output.splitlines(), expected, strict=True):
        assert text in line


def test_a_forked_child_is_refused_java_and_keeps_python(processes, jdk):
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        crossed = jvm.to_java(nd.ones(2))
        if os.fork() == 0:
            for call in [jvm.start, crossed.sum, lambda: jvm.from_java(crossed)]:
                try:
                    call()
                except RuntimeError as error:
                    print("spawn" in str(error))
            sys.exit(int(nd.ones(5).sum()))
        print(os.waitstatus_to_exitcode(os.wait()[1]), crossed.sum().toFloat64Scalar())
    """
    assert processes.finish(processes.bridged(code, jdk=jdk)) == (0, "True\n" * 3 + "5 2.0\n", "")


def test_ctrl_c_raises_and_sigterm_ends(processes, jdk):
    code = """
        def sleep_in_python():
            print("ready", flush=True)
            time.sleep(600)

        for wait in [sleep_in_python, Probe.announceAndSleep, sleep_in_python]:
            try:
                wait()
            except KeyboardInterrupt:
                jpype.JClass("java.lang.Thread").sleep(300)
                print("interrupted", flush=True)
    """
    process = processes.bridged(code, jdk=jdk)
    for _ in range(2):
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert processes.finish(process) == (-signal.SIGTERM, "", "")


def test_a_jvm_may_be_shut_down_by_hand(processes):
    code = """
        jpype.shutdownJVM()
        try:
            jvm.to_java(1.0)
        except RuntimeError as error:
            print(error)
    """
    status, output, _ = processes.finish(processes.bridged(code))
    assert status == 0
    assert "no JVM is running" in output


def test_python_s_own_sigterm_handler_stays(processes):
    code = """
        import signal, time
        from ndbridge import jvm
        signal.signal(signal.SIGTERM, lambda *_: exit(9))
        jvm.start()
        print("ready", flush=True)
        while True:
            time.sleep(0.05)
    """
    process = processes.python(code)
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert processes.finish(process) == (9, "", "")


@pytest.mark.parametrize("call", ["jpype.JClass('java.lang.System').exit", "Probe.exitOnThread"])
def test_system_exit_keeps_python_s_output(processes, jdk, tmp_path, call):
    code = f"""
        log = open("log.txt", "w")
        print("in a file", file=log)
        print("in a pipe")
        {call}(3)
    """
    assert processes.finish(processes.bridged(code, jdk=jdk))[:2] == (3, "in a pipe\n")
    assert (tmp_path / "log.txt").read_text() == "in a file\n"


@pytest.mark.parametrize("executor", [False, True])
def test_python_exits_while_java_is_at_work(processes, jdk, executor):
    code = f"""
        kept = jvm.to_java(np.ones(5))
        Probe.keepCalling(jvm.function(lambda x: np.ones(3)))
        Probe.printAtShutdown("hook")
        time.sleep(0.2)
        if {executor}:
            Probe.printLater("task")
        sys.exit(4)
    """
    output = "task\n" * executor + "hook\n"
    assert processes.finish(processes.bridged(code, jdk=jdk)) == (4, output, "")


def test_printing_while_another_thread_reclaims_python_s_memory(processes):
    """JPype calls toString with the GIL held, and freeing a NumPy array waits for the GIL."""
    code = """
        import threading
        shown = jvm.to_java([nd.ones(1000)] * 20)

        def drop():
            for _ in range(15):
                jvm.to_java(np.empty(2**28, "uint8"))

        dropping = threading.Thread(target=drop)
        dropping.start()
        while dropping.is_alive():
            str(shown)
    """
    assert processes.finish(processes.bridged(code), timeout=25) == (0, "", "")


@pytest.mark.parametrize("source", ["addClassPath", "CLASSPATH"])
def test_jpype_s_own_class_path_is_kept(processes, source):
    code = f"""
        import os, jpype, ndbridge as nd
        from ndbridge import jvm
        if {source == "addClassPath"}:
            jpype.addClassPath(os.environ.pop("CLASSPATH"))
        jvm.start()
        print(jpype.JClass("Probe").count(nd.ones(2)))
    """
    assert processes.finish(processes.python(code, CLASSPATH=processes.classes)) == (0, "1\n", "")


def test_a_failed_start_is_named_on_every_attempt(processes):
    code = """
        from ndbridge import jvm
        for options in (["-Xnonsense"], []):
            try:
                jvm.start(options=options)
            except RuntimeError as error:
                print("-Xnonsense" in str(error) and "only one attempt" in str(error))
    """
    assert processes.finish(processes.python(code))[:2] == (0, "True\n" * 2)
