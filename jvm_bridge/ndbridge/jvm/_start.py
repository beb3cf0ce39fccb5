"""Starts the JVM, or joins the one that is running."""

import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from ndbridge.jvm import _exit, _interrupts, _methods, _models
from ndbridge.jvm._handles import require_one_core
from ndbridge.jvm._installation import GET_JDK, OLDEST_JAVA, jar_path, jvm_library
from ndbridge.jvm._java import INTEROP, java_class, jpype, refuse_if_forked

PathLike: TypeAlias = str | os.PathLike[str]

_NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED"
_LEAVE_SIGNALS_TO_PYTHON = "-Xrs"

_lock = threading.RLock()
_joined = False
_options: list[str] | None = None
_failure: str | None = None


def _refuse_if_spent() -> None:
    """For when no JVM is running."""
    # A second attempt would get a JVM with the first one's settings and no class path.
    if _failure is not None:
        raise RuntimeError(_failure)
    if jpype()._core._JVM_started:  # JPype has no public way to ask
        raise RuntimeError("no JVM is running: it has ended, and only a new process can start one")


def start_jvm(
    options: Sequence[str], classpath: Sequence[str], *, relay_signals: bool = False
) -> None:
    """Our jar comes first, ahead of any other release of it inside the application's.

    With `relay_signals`, SIGINT and SIGTERM go to Python's handlers, which both must have.
    """
    global _failure
    _refuse_if_spent()
    try:
        jpype().startJVM(
            _NATIVE_ACCESS,
            *options,
            jvmpath=jvm_library(),
            classpath=[jar_path(), *classpath],
            interrupt=not relay_signals,
        )
    except RuntimeError as error:
        _failure = (
            f"the JVM did not start with the options {list(options)}: {error}. A process has only "
            "one attempt"
        )
        raise RuntimeError(_failure) from None


def join(*, owns_jvm: bool) -> None:
    global _joined
    if (version := jpype().getJVMVersion()[0]) < OLDEST_JAVA:
        raise RuntimeError(f"this JVM is Java {version}. {GET_JDK}")
    loader = java_class("org.jpype.JPypeContext").getInstance().getClassLoader()
    if loader.getResource(f"{INTEROP.replace('.', '/')}.class") is None:
        jpype().addClassPath(jar_path())
    require_one_core()
    _methods.install()
    _models.install()
    _exit.install(owns_jvm=owns_jvm)
    _joined = True


def _existing(classpath: PathLike | Iterable[PathLike]) -> list[str]:
    if isinstance(classpath, str):
        classpath = classpath.split(os.pathsep)
    entries = [classpath] if isinstance(classpath, os.PathLike) else classpath
    paths = [Path(entry).absolute() for entry in entries]
    for path in paths:
        if not (path.parent if path.name == "*" else path).exists():
            raise FileNotFoundError(f"the class path names {str(path)!r}, which does not exist")
    return list(map(str, paths))


def start(*, classpath: PathLike | Iterable[PathLike] = (), options: Iterable[str] = ()) -> None:
    """Starts a JVM in this process, with ndbridge's jar and `classpath` on its class path.

    `classpath` holds jars, folders of classes, and `folder/*` for the jars in a folder. `options`
    are the JVM's, such as `-Xmx2g`. If a JVM is running already, the bridge joins it and adds
    `classpath` to it.
    """
    global _options
    refuse_if_forked()
    paths = _existing(classpath)
    wanted = [options] if isinstance(options, str) else list(options)
    with _lock:
        if jpype().isJVMStarted():
            if wanted and wanted != _options:
                raise RuntimeError(f"the JVM is running already, so it cannot be given {wanted}")
            for path in paths:
                jpype().addClassPath(path)
            require_bridge()
            return
        # What libraries have given to jpype.addClassPath; and as for `java`, CLASSPATH by default.
        paths += jpype().getClassPath(env=not paths).split(os.pathsep)
        start_jvm([_LEAVE_SIGNALS_TO_PYTHON, _exit.OPEN_SHUTDOWN, *wanted], paths)
        _options = wanted
        if threading.current_thread() is threading.main_thread():
            _interrupts.install()
        else:
            java_class("java.lang.Thread").detach()  # or Java would wait for it at the exit
        join(owns_jvm=True)


def require_bridge() -> None:
    """Joins a JVM that other code has started."""
    refuse_if_forked()
    if not jpype().isJVMStarted():
        _refuse_if_spent()
        raise RuntimeError("no JVM is running; call ndbridge.jvm.start() first")
    if not _joined:
        with _lock:
            if not _joined:
                join(owns_jvm=False)
