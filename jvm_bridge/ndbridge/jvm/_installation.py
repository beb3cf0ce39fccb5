"""Finds the three things that the bridge needs, or says how to get the one that is missing."""

import importlib.resources
import os
import re
import shutil
from pathlib import Path
from typing import Any

OLDEST_JAVA = 17
_OLDEST_JPYPE = (1, 8, 1)
_GET_JPYPE = "install it with: pip install 'jpype1>=1.8.1'"
GET_JDK = (
    f"Install a JDK, version {OLDEST_JAVA} or later (on Debian or Ubuntu: apt install default-jdk)"
)


def jar_path() -> Path:
    """The jar that holds the Java API, for a compiler's or a JVM's class path."""
    jar = importlib.resources.files("ndbridge.jvm") / "ndbridge.jar"
    if not jar.is_file():
        raise FileNotFoundError(
            f"this ndbridge was built without a JDK, so it has no jar. {GET_JDK}, then build it "
            "again in its source folder: pip install --force-reinstall --no-deps ."
        )
    return Path(str(jar))


def import_jpype() -> Any:
    try:
        import jpype
        import jpype.config
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"the JVM bridge needs JPype; {_GET_JPYPE}") from error
    if tuple(map(int, re.findall(r"\d+", jpype.__version__))) < _OLDEST_JPYPE:
        raise ImportError(
            f"the JVM bridge needs a newer JPype than {jpype.__version__}; {_GET_JPYPE}"
        )
    return jpype


def jvm_library() -> Path:
    """That of JAVA_HOME, or else of the `java` command."""
    if home := os.environ.get("JAVA_HOME"):
        folder, source = Path(home), "JAVA_HOME"
    elif command := shutil.which("java"):
        folder, source = Path(command).resolve().parent.parent, "the java command"
    else:
        raise FileNotFoundError(f"there is no java command, and JAVA_HOME is not set. {GET_JDK}")
    library = folder / "lib/server/libjvm.so"
    if not library.is_file():
        raise FileNotFoundError(
            f"{source} points to {str(folder)!r}, which holds no JVM. {GET_JDK}, and set "
            "JAVA_HOME to its folder"
        )
    return library
