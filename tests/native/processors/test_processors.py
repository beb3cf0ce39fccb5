"""One C program, through the installed header, on each processor that can be had or emulated."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import ndbridge as nd
from support import ROOT

SOURCE = Path(__file__).with_name("print_bits.c")
INSTALLED = Path(nd.get_library_dir())


def build(compiler, library_folder, program):
    linking = [f"-L{library_folder}", f"-Wl,-rpath,{library_folder}", "-lndbridge", "-lm"]
    subprocess.run(
        [compiler, "-O1", f"-I{INSTALLED}/include", SOURCE, *linking, "-o", program], check=True
    )
    return program


def results(*command, isa=""):
    """The instruction set that ran, and its hashes."""
    output = subprocess.check_output(command, env=os.environ | {"NDBRIDGE_ISA": isa}, text=True)
    used, *hashes = output.splitlines()
    assert len(hashes) > 200
    return used, hashes


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("cc", INSTALLED, tmp_path_factory.mktemp("processors") / "print_bits")


def needs(*programs):
    missing = [name for name in programs if shutil.which(name) is None]
    return pytest.mark.skipif(
        bool(missing) or platform.machine() != "x86_64", reason=f"needs x86-64 and {programs}"
    )


@pytest.mark.skipif("avx512" not in nd.available_isas(), reason="needs AVX-512")
def test_avx2_and_avx512_agree(program):
    assert results(program, isa="avx2")[1] == results(program, isa="avx512")[1]


@needs("qemu-x86_64")
def test_the_baseline_needs_no_newer_instruction(program):
    assert results("qemu-x86_64", "-cpu", "core2duo", program) == results(program, isa="baseline")


@needs("qemu-aarch64", "aarch64-linux-gnu-g++")
@pytest.mark.skipif(
    not os.environ.get("NDBRIDGE_TEST_ARM"), reason="a second build: set NDBRIDGE_TEST_ARM=1"
)
def test_neon_agrees(program, tmp_path):
    folder = ROOT / "build/arm"
    settings = {"SYSTEM_NAME": "Linux", "SYSTEM_PROCESSOR": "aarch64", "BUILD_TYPE": "Release"}
    settings |= {"C_COMPILER": "aarch64-linux-gnu-gcc", "CXX_COMPILER": "aarch64-linux-gnu-g++"}
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "ndbridge"], check=True)
    arm = build("aarch64-linux-gnu-gcc", folder / "native", tmp_path / "print_bits")
    emulated = results("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", arm)
    assert emulated == ("neon", results(program)[1])
