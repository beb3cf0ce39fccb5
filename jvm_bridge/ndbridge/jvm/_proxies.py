"""Python functions behind Java interfaces."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from ndbridge.jvm._java import JavaObject, java_class, java_text, jpype

_CALLS = "org.ndbridge.internal.PythonCalls"


def close() -> None:
    """Refuses further calls and waits for the present ones, which cannot outlive Python."""
    java_class(_CALLS).close()


def _in_java(error: BaseException, failure: str) -> JavaObject:
    """Its first line is Python's error, and the traceback follows."""
    summary = f"{type(error).__name__}: {error}"
    frames = error.__traceback__ and error.__traceback__.tb_next
    details = "".join(traceback.format_exception(type(error), error, frames))
    exception = java_class(failure)(java_text(f"{summary}\n{details}".rstrip()))
    if isinstance(error, java_class("java.lang.Throwable")):
        exception.initCause(error)
    return exception


def _reporting(method: Callable[..., Any], failure: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except BaseException as error:
            # JPype carries these back to a Python caller, which only the main thread surely has.
            on_main = threading.get_ident() == threading.main_thread().ident
            if on_main and isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            thrown = [_in_java(error, failure)]
        raise thrown.pop()  # in no variable, since its traceback holds this frame

    return call


def proxy(interface: str, failure: str, **methods: Callable[..., Any]) -> JavaObject:
    """A Java object whose methods throw the class `failure` when Python raises."""
    reporting = {name: _reporting(method, failure) for name, method in methods.items()}
    kind = java_class(interface)
    guarded = java_class(_CALLS).guard(kind, jpype().JProxy(kind, dict=reporting))
    return jpype().JObject(guarded, kind)
