"""New Python environments, which see neither the checkout nor its .venv."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
_DECLARED = re.findall(r"Python :: (3\.\d+)", " ".join(PYPROJECT["project"]["classifiers"]))
OLDEST, NEWEST = _DECLARED[0], _DECLARED[-1]
SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]


def output_of(*command, **settings):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def interpreter(version):
    """This one, or one from conda-forge."""
    if sys.version.startswith(f"{version}."):
        return sys.executable
    folder = ROOT / f"build/python{version}"
    if not (folder / "bin/python").exists():
        assert shutil.which("micromamba"), f"install micromamba, or Python {version} in {folder}"
        output_of(
            "micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", f"python={version}"
        )
    return folder / "bin/python"


def pinned(requirements):
    """Each at the lowest version that it allows."""
    assert all(">=" in each for each in requirements)
    return "".join(f"{each.replace('>=', '==')}\n" for each in requirements)


class Environment:
    def __init__(self, folder, version, *, without="$^"):
        """It lacks the system's programs whose names match `without`."""
        self.folder, self.bin = folder, folder / "venv/bin"
        output_of(interpreter(version), "-m", "venv", "--without-pip", folder / "venv")
        for name in ("tools", "tmp"):
            (folder / name).mkdir()
        for name in {path.name for each in SYSTEM_PATH for path in Path(each).iterdir()}:
            program = shutil.which(name, path=os.pathsep.join(SYSTEM_PATH))
            if program and not re.match(without, name):
                (folder / "tools" / name).symlink_to(program)
        shutil.copy(ROOT / "examples/cat.png", folder)
        inherited = {name: value for name, value in os.environ.items() if "JAVA_" not in name}
        self.variables = inherited | {
            "PATH": f"{self.bin}:{folder / 'tools'}",
            "PYTHONPATH": "",
            "TMPDIR": str(folder / "tmp"),
            # CMake would look beyond the path.
            "CMAKE_ARGS": f"-DCMAKE_IGNORE_PATH={';'.join(SYSTEM_PATH)}",
            # With these, ccache sees the paths of `make install`, wherever pip unpacks the source.
            "SKBUILD_BUILD_DIR": "build/package",
            "CCACHE_BASEDIR": str(folder / "tmp"),
            "CCACHE_NOHASHDIR": "1",
        }
        if shutil.which("ccache"):
            self.variables["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"

    def run(self, *command, **variables):
        return output_of(*command, cwd=self.folder, env=self.variables | variables)

    def refusal(self, *command):
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=self.folder, env=self.variables
        )
        assert result.returncode != 0
        return result.stderr

    def pip(self, *arguments, **variables):
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python", "--log", "pip.log"]
        return self.run(*pip, *arguments, **variables)

    @property
    def compilers(self):
        """Those that pip has built with here."""
        log = (self.folder / "pip.log").read_text()
        return re.findall(r"CXX compiler identification is (\w+)", log)

    @property
    def libraries(self):
        return Path(
            self.run("python", "-c", "import ndbridge as n; print(n.get_library_dir())").strip()
        )
