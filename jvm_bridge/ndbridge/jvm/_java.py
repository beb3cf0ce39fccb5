"""The way to the process's JVM. The rest of the bridge reaches JPype and Java through it."""

import functools
import os
import sys
from typing import Any, TypeAlias

from ndbridge.jvm._installation import import_jpype

JavaObject: TypeAlias = Any

ARRAY = "org.ndbridge.NDArray"
FUNCTION = "org.ndbridge.ArrayFunction"
INTEROP = "org.ndbridge.Interop"
PRIMITIVE = "org.ndbridge.Primitive"

_forked = False


def _note_fork() -> None:
    global _forked
    module = sys.modules.get("jpype")
    if module is not None and module.isJVMStarted():
        _forked = True
        module.config.onexit = False  # it would wait for threads that only the parent has


os.register_at_fork(after_in_child=_note_fork)


def is_forked() -> bool:
    return _forked


def refuse_if_forked() -> None:
    if _forked:
        raise RuntimeError(
            "this process was forked from one with a JVM, and Java would hang in it. Start it "
            "with multiprocessing.get_context('spawn') instead"
        )


jpype = functools.cache(import_jpype)


@functools.cache
def java_class(name: str) -> JavaObject:
    """By its name as in Java source, such as `double[][]`."""
    if name.endswith("[]"):
        return jpype().JArray(java_class(name[:-2]))
    if "." not in name and hasattr(jpype(), primitive := f"J{name.title()}") and name.islower():
        return getattr(jpype(), primitive)
    return jpype().JClass(name)


def java_text(text: str) -> str:
    """Without the lone surrogates of undecodable file names, which JPype cannot pass."""
    return text.encode(errors="backslashreplace").decode()
