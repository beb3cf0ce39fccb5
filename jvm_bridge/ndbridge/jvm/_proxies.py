"""Python functions behind Java interfaces."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from ndbridge.jvm._java import JavaObject, java_class, java_text, jpype

# For calls in progress at the exit. Less cuts a slow one off; more delays the exit for a stuck one.
_PATIENCE_SECONDS = 10

_running = 0
_closed = False
_changed = threading.Condition()


def close() -> None:
    """Refuses further calls and waits for the present ones, which cannot outlive Python."""
    global _closed
    with _changed:
        _closed = True
        _changed.wait_for(lambda: _running == 0, _PATIENCE_SECONDS)


def _count(change: int) -> None:
    global _running
    with _changed:
        if _closed and change > 0:
            raise java_class("java.lang.IllegalStateException")("Python is exiting")
        _running += change
        _changed.notify_all()


def _in_java(error: BaseException, failure: str) -> JavaObject:
    """Its first line is Python's error, and the traceback follows."""
    summary = f"{type(error).__name__}: {error}"
    frames = error.__traceback__ and error.__traceback__.tb_next
    details = "".join(traceback.format_exception(type(error), error, frames))
    exception = java_class(failure)(java_text(f"{summary}\n{details}".rstrip()))
    if isinstance(error, java_class("java.lang.Throwable")):
        exception.initCause(error)
    return exception


def _guarded(method: Callable[..., Any], failure: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        _count(+1)
        try:
            return method(*arguments)
        except BaseException as error:
            # JPype carries these back to a Python caller, which only the main thread surely has.
            on_main = threading.get_ident() == threading.main_thread().ident
            if on_main and isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            thrown = [_in_java(error, failure)]
        finally:
            _count(-1)
        raise thrown.pop()  # in no variable, since its traceback holds this frame

    return call


def proxy(interface: str, failure: str, **methods: Callable[..., Any]) -> JavaObject:
    """A Java object whose methods throw the class `failure` when Python raises."""
    guarded = {name: _guarded(method, failure) for name, method in methods.items()}
    return jpype().JObject(jpype().JProxy(interface, dict=guarded), java_class(interface))
