"""Where the `ndbridge` and `ndbridge-java` commands start.

It lies outside the package, because importing that takes a while and can fail.
"""

import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from types import FrameType


def _exit_at_once(number: int, _frame: FrameType | None) -> None:
    os._exit(128 + number)


def _unwind(_number: int, frame: FrameType | None) -> None:
    """Waits for any import to end: one may swallow the exception, or turn it into another."""
    outermost_import = None
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            outermost_import = frame
        frame = frame.f_back
    if outermost_import is None:
        raise KeyboardInterrupt

    def watch(current: FrameType, event: str, _argument: object) -> None:
        if current is outermost_import and event == "return":
            raise KeyboardInterrupt

    sys.setprofile(watch)


def _on_ctrl_c(handler: Callable[[int, FrameType | None], None]) -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, handler)


def _load(module: str) -> Callable[[], None]:
    """Nothing needs cleaning up yet."""
    _on_ctrl_c(_exit_at_once)
    try:
        main: Callable[[], None] = import_module(module).main
    except ValueError as error:  # a bad environment variable
        sys.exit(f"error: {error}")
    return main


def ndbridge() -> None:
    try:
        main = _load("ndbridge.infer._cli")
        _on_ctrl_c(_unwind)
        main()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        _on_ctrl_c(_exit_at_once)


def ndbridge_java() -> None:
    """The launcher gives both signals to Java just before the program starts."""
    signal.signal(signal.SIGTERM, _exit_at_once)
    _load("ndbridge.jvm._launcher")()
