"""Ctrl-C stops a loop that would never end."""

from support import run_python

PRELUDE = """
import signal
import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

def until_negative(x):
    return nd.while_loop(lambda c: nd.all(c >= 0), lambda c: c * 1, x)

def stop(work, handler=signal.default_int_handler, error=KeyboardInterrupt):
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        work()
    except error:
        print("stopped")
"""


def test_eager_compiled_and_saved_loops_stop(tmp_path):
    code = f"""
Predictor(until_negative, inputs=[DataDesc("x", (None,), nd.float64)]).save("{tmp_path}/m.ndb")
saved, compiled = Predictor("{tmp_path}/m.ndb"), nd.compile(until_negative)
for run in until_negative, compiled, saved.predict:
    for _ in range(3):
        run(-nd.ones(2))
    stop(lambda: run(nd.ones(2)))
    run(-nd.ones(2))
def count(length, step=lambda c: c + 1):
    return lambda start: nd.scan(lambda c, _: (step(c), None), start, length=length)[0]
stop(lambda: count(2**62, count(3))(0))
stop(lambda: count(2**40, lambda c: c * 0.5)(1.0))
stop(lambda: nd.vmap(until_negative)(nd.ones(2)))
stop(lambda: nd.grad(until_negative)(1.0))
stop(lambda: nd.while_loop(lambda c: c[c > 0].sum() > 0, abs, nd.ones(2)))
stop(lambda: compiled(nd.ones(2)), lambda *_: 1 / 0, ZeroDivisionError)
"""
    assert run_python(PRELUDE + code, timeout=60).stdout.split() == ["stopped"] * 9


def test_other_threads_run_meanwhile():
    code = """
import threading, time
compiled = nd.compile(until_negative)
for _ in range(3):
    compiled(-nd.ones(1))
threading.Thread(target=compiled, args=[nd.ones(1)], daemon=True).start()
time.sleep(0.25)
print("ended")
"""
    assert run_python(PRELUDE + code, timeout=60).stdout == "ended\n"
