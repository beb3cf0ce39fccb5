"""Compiles a function as it would be compiled if a length were free."""

import ndbridge as nd
from ndbridge._core.recording import innermost


def through_scripts(function):
    def scripted(*args, **kwargs):
        trace = innermost()  # None, and so a failure, if the function is run op by op
        if not trace.evaluates:
            trace.record_calls()
        return function(*args, **kwargs)

    return nd.compile(scripted)
