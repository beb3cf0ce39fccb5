"""Finding JDKs and the jar, and running Java."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

JAR = Path(str(resources.files("ndbridge.jvm") / "ndbridge.jar"))
# A short run ends before the optimising compiler has paid for itself.
QUICK_START = "-XX:TieredStopAtLevel=1"


@dataclass(frozen=True, order=True)
class Jdk:
    version: int
    home: Path

    def __str__(self):
        return f"jdk{self.version}"

    def compile(self, sources, classes, classpath=(JAR,)):
        options = ["--release", "17", "-encoding", "UTF-8", f"-J{QUICK_START}"]
        command = [self.home / "bin/javac", *options, "-cp", joined(classpath), "-d", classes]
        result = subprocess.run([*command, *sources], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return classes

    def start(self, *arguments, classpath=(JAR,), cwd=None, **environment):
        """Runs `java` to its end, with the JVM checking every JNI call."""
        options = ["-Xcheck:jni", "--enable-native-access=ALL-UNNAMED", "-cp", joined(classpath)]
        # The JVM announces these on stderr.
        inherited = {name: value for name, value in os.environ.items() if "JAVA_" not in name}
        return subprocess.run(
            [self.home / "bin/java", *options, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=300,
            cwd=cwd,
            env=inherited | environment,
        )

    def run(self, *arguments, status=0, **settings):
        """The output of a run that ended as expected, and drew no warning."""
        result = self.start(*arguments, **settings)
        assert (result.returncode, result.stderr) == (status, ""), result.stdout + result.stderr
        assert "warning" not in result.stdout.lower(), result.stdout
        return result.stdout


def joined(classpath):
    return os.pathsep.join(map(str, classpath))


def _installed():
    """The JDK on the path, those installed beside it, and those in NDBRIDGE_TEST_JDKS."""
    named = [*os.environ.get("NDBRIDGE_TEST_JDKS", "").split(os.pathsep), os.getenv("JAVA_HOME")]
    homes = {Path(home) for home in named if home}
    if javac := shutil.which("javac"):
        homes |= set(Path(javac).resolve().parents[2].iterdir())
    for home in homes:
        if os.access(home / "bin/javac", os.X_OK) and (home / "release").is_file():
            version = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            if version and int(version[1]) >= 17:
                yield Jdk(int(version[1]), home.resolve())


_BY_VERSION = list({jdk.version: jdk for jdk in sorted(_installed())}.values())
# The oldest and the newest.
JDKS = sorted({*_BY_VERSION[:1], *_BY_VERSION[-1:]})
