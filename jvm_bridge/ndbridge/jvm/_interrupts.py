"""Ctrl-C while the main thread waits inside Java, where Python's handler cannot run."""

import os
import signal
import sys
import threading

from ndbridge.jvm._java import JavaObject, java_class, jpype


def _has_just_been_raised() -> bool:
    """Then a wait is part of cleaning up, and only a further Ctrl-C should break it."""
    current: object = sys._current_exceptions().get(threading.main_thread().ident or 0)
    error = current[1] if isinstance(current, tuple) else current
    if not isinstance(error, KeyboardInterrupt) or vars(error).get("_seen_by_ndbridge"):
        return False
    vars(error)["_seen_by_ndbridge"] = True
    return True


def _watch(signals: int, main: JavaObject) -> None:
    while number := os.read(signals, 1):
        raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if number[0] != signal.SIGINT or not raises or not jpype().isJVMStarted():
            continue
        # Only a waiting thread uses its interrupt up. Another would keep it for a later call.
        waiting = str(main.getState()).endswith("WAITING")
        if not _has_just_been_raised() and waiting:
            main.interrupt()


def install() -> None:
    """Call it on the main thread. An event loop that watches signals keeps its own descriptor."""
    signals, writer = os.pipe()
    os.set_blocking(writer, False)
    if (taken := signal.set_wakeup_fd(writer)) != -1:
        signal.set_wakeup_fd(taken)
        os.close(signals)
        os.close(writer)
        return
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    main = java_class("java.lang.Thread").currentThread()
    threading.Thread(
        target=_watch, args=(signals, main), name="ndbridge-ctrl-c", daemon=True
    ).start()
