"""The jar in the JVMs that users really have: busy, ending, shared and repackaged."""

import hashlib
import importlib.metadata
import platform
import re
import subprocess
import zipfile

import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import ROOT
from support.jdks import JAR

HELLO = "NDArray(1.4, dtype=float64)\n"
PLATFORM = f"linux-{platform.machine()}"


def test_sixteen_threads_while_another_closes(jdk, programs, tiny_model):
    image = ROOT / "examples/cat.png"
    assert jdk.run("CloseWhileClassifying", tiny_model, image, classpath=programs) == "0\n"


def test_swapping_models_under_load_fails_no_request(jdk, programs, tiny_model):
    image = ROOT / "examples/cat.png"
    assert jdk.run("SwapUnderLoad", tiny_model, image, classpath=programs) == "48 0\n"


@pytest.mark.parametrize(("how", "status"), [("exit", 7), ("return", 0)])
def test_exit_during_a_run(jdk, programs, tiny_model, how, status):
    output = jdk.run("ExitDuringRun", tiny_model, how, classpath=programs, status=status)
    assert output == "90000.0\n"


def test_class_loaders_share_a_core_and_can_be_unloaded(jdk, programs):
    assert jdk.run("ClassLoaders", JAR, JAR, classpath=programs[1:]).splitlines() == [
        "NDArray([0, 1], dtype=int64) NDArray([0, 1], dtype=int64)",
        "one core true",
        "live 32",
        "unloaded true",
        "live 0",
    ]


def test_another_release_gets_a_core_of_its_own(oldest, programs, tmp_path):
    abi = hashlib.sha256((ROOT / "native/include/ndbridge.h").read_bytes()).hexdigest()[:8]
    ours, theirs = (f"-{importlib.metadata.version('ndbridge')}-{x}.so" for x in (abi, "x" * 8))
    with zipfile.ZipFile(JAR) as jar, zipfile.ZipFile(tmp_path / "other.jar", "w") as other:
        for name in jar.namelist():
            content = jar.read(name).replace(ours.encode(), theirs.encode())
            other.writestr(name.replace(ours, theirs), content)
    lines = oldest.run("ClassLoaders", JAR, other.filename, classpath=programs[1:]).splitlines()
    assert lines[1:3] == ["one core false", "live 16"]


@pytest.mark.parametrize("explicit_collection", ["-", "+"])
def test_native_memory_is_bounded_while_the_heap_is_idle(jdk, programs, explicit_collection):
    options = ["-Xmx256m", f"-XX:{explicit_collection}DisableExplicitGC"]
    assert int(jdk.run(*options, "NeverCloses", classpath=programs)) <= 128 << 20


def test_german_locale(jdk, german, evaluate, tmp_path):
    if not german:
        pytest.skip("glibc's locale sources are not installed")
    Predictor(lambda x: x * 0.7, inputs=[DataDesc("x", (1,), "float64")]).save(tmp_path / "f.ndb")
    cases = {
        'String.format("%.1f", 0.7)': "0,7",
        'Predictor.load("f.ndb").predict(NDArray.ones(1)).get(0).add(0.7).toString()': (
            "NDArray([1.4], dtype=float64)"
        ),
    }
    assert evaluate(list(cases), [{}], jdk=jdk) == [cases]


def test_fat_jar(jdk, programs, tmp_path):
    with zipfile.ZipFile(tmp_path / "an app!.jar", "w") as fat, zipfile.ZipFile(JAR) as ours:
        manifest = "Main-Class: Hello\nEnable-Native-Access: ALL-UNNAMED\n"
        fat.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}")
        fat.write(programs[1] / "Hello.class", "Hello.class")
        for name in ours.namelist():
            if not name.startswith("META-INF"):
                fat.writestr(name, ours.read(name))
    assert jdk.run("-jar", fat.filename, classpath=[tmp_path]) == HELLO


def test_no_copy_stays_in_the_temporary_folder(oldest, programs, tmp_path):
    assert oldest.run(f"-Dndbridge.tmpdir={tmp_path}", "Hello", classpath=programs) == HELLO
    assert list(tmp_path.iterdir()) == []


def test_another_folder_serves_if_the_temporary_one_does_not(oldest, programs, tmp_path):
    options = [f"-Djava.io.tmpdir={tmp_path / 'absent'}", f"-Duser.home={tmp_path}"]
    assert oldest.start(*options, "Hello", classpath=programs).stdout == HELLO


def test_a_failure_to_load_names_the_folder_and_the_remedy(oldest, programs, tmp_path):
    result = oldest.start(f"-Dndbridge.tmpdir={tmp_path / 'absent'}", "Hello", classpath=programs)
    assert re.search(rf"with glibc 2\.\d+ or later.*-Dndbridge.tmpdir.*{tmp_path}", result.stderr)


def test_another_platform_is_named(oldest, programs):
    message = oldest.start("Hello", "Mac OS X", classpath=programs).stderr
    assert re.search(rf"runs on {PLATFORM} with glibc 2\.\d+ or later, but .* is macosx-", message)


def test_a_bad_setting_is_named(oldest, programs):
    result = oldest.start("Hello", classpath=programs, NDBRIDGE_NUM_THREADS="many")
    assert (result.returncode, "NDBRIDGE_NUM_THREADS" in result.stderr) == (1, True)


def test_the_libraries_need_only_the_glibc_that_the_jar_states(tmp_path):
    with zipfile.ZipFile(JAR) as jar:
        jar.extractall(tmp_path)
    folder = tmp_path / "org/ndbridge/native"
    core, shim = sorted((folder / PLATFORM).iterdir())

    def tool(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    facts = tool("readelf", "--dynamic", "--version-info", core, shim)
    needed = set(re.findall(r"Shared library: \[(libndbridge|ld-linux|\w+)", facts))
    assert {"libndbridge", "libc"} <= needed
    assert needed <= {"libndbridge", "libc", "libm", "libpthread", "libdl", "librt", "ld-linux"}
    floor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts)))
    assert (folder / "platforms.properties").read_text() == f"{PLATFORM}=2.{floor}\n"
    exported = tool("nm", "--dynamic", "--defined-only", "--just-symbols", shim).split()
    assert {name.rpartition("_")[0] for name in exported} == {
        "Java_org_ndbridge_internal_Native",
        "JNI",
    }


def test_an_interrupt_stops_a_loop_and_stays_set(jdk, programs, tmp_path):
    def until_negative(x):
        return nd.while_loop(lambda c: nd.all(c >= 0), lambda c: c * 1, x)

    Predictor(until_negative, inputs=[DataDesc("x", (2,), nd.float64)]).save(tmp_path / "m.ndb")
    output = jdk.run("-Xcheck:jni", "InterruptedLoop", tmp_path / "m.ndb", classpath=programs)
    assert output == "the loop was interrupted true\nNDArray(-2.0, dtype=float64)\n"
