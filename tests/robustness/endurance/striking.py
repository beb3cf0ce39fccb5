"""Ctrl-C at each place where Python can raise it, one run for each."""

import inspect
import sys
import warnings


def _run(work, strikes):
    """Python handles signals as a function starts, and as a call returns."""

    def watch(frame, event, _):
        # It handles none on the way into or out of a generator that it is closing.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        handles = event == "c_return" or (event in ("call", "return") and not is_generator)
        if handles and strikes(frame, event):
            raise KeyboardInterrupt

    try:
        sys.setprofile(watch)
        work()
    finally:
        sys.setprofile(None)


def _place(frame, event):
    return frame.f_code, frame.f_lasti, event, frame.f_back.f_code, frame.f_back.f_lasti


def interrupted_everywhere(work, prepare=lambda: None):
    """Yields after each run, while the exception and its frames are kept, as a notebook keeps them.

    A place that is passed many times is struck the first time and the last.
    """
    for _ in range(2):  # the first run also imports, and fills caches
        places = []
        prepare()
        _run(work, lambda *at, places=places: places.append(_place(*at)))
    assert len(places) > 20
    for place in dict.fromkeys(places):
        for turn in {1, places.count(place)}:
            left = turn

            def strikes(frame, event, place=place):
                nonlocal left
                left -= frame.f_code is place[0] and _place(frame, event) == place
                return left == 0

            prepare()
            # A file that is dropped before its `with` begins is closed, with this warning.
            with warnings.catch_warnings(action="ignore", category=ResourceWarning):
                try:
                    _run(work, strikes)
                except KeyboardInterrupt:
                    yield place
                else:
                    assert left > 0, f"an interrupt was lost at {place}"
