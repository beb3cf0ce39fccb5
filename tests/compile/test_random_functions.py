"""Random functions that read and change their surroundings, beside a plain twin of each."""

import random

import pytest

import ndbridge as nd
from support import Runs, assert_same

SURROUNDINGS = """
import collections, types
import numpy as np
import ndbridge as nd

class Holder:
    shared = 1.5
    def doubled(self):
        return self.own * 2

number, array = 2.0, nd.asarray([1.0, 2.0])

def make():
    cell, cell_array = 3.0, nd.asarray([0.5, 4.0])
    holder = Holder()
    holder.own, holder.array = 0.25, nd.ones(2)
    holder.inner = types.SimpleNamespace(k=4.0)
    table = {{"k": 1.0, "nested": {{"k": 2.0}}, "array": nd.ones(2)}}
    items, recent = [1.0, [2.0]], collections.deque([1.0, 2.0], maxlen=3)
    overrides = {{}}
    chain = collections.ChainMap(overrides, {{"k": 5.0}})
    lent = np.array([2.0, 3.0])
    borrowed, fixed = nd.asarray(lent), np.array([1.0, 7.0])
    generator = np.random.default_rng(1)

    def function(x, state, k):
        global number, array
        nonlocal cell, cell_array
        y = x
{body}
        return y

    def change(which, v):
        global number, array
        nonlocal cell, cell_array
{changes}

    def everything():
        return [{everything}]

    return function, change, everything
"""
NUMBERS = [
    "number",
    "cell",
    "holder.own",
    "holder.shared",
    "Holder.shared",
    "holder.inner.k",
    "table['k']",
    "table['nested']['k']",
    "items[0]",
    "items[1][-1]",
    "recent[0]",
    "chain['k']",
    "fixed[1]",
    "lent[0]",
]
ARRAYS = ["array", "cell_array", "holder.array", "table['array']"]
READINGS = [
    *NUMBERS,
    *ARRAYS,
    *["holder.doubled()", "getattr(holder, 'ow' + 'n'.lower())", "vars(holder.inner)['k']"],
    *["sum(recent)", "len(items[1])", "len(table)", "borrowed", "fixed", "array[1]", "fixed.sum()"],
    *["k", "k ** 2", "state['w']", "state['k']"],
]
ANYWHERE = [f"{place} = v" for place in NUMBERS] + ["recent.append(v)", "items[1].append(v)"]
OUTSIDE = [
    *ANYWHERE,
    *[f"{place} = nd.full(2, v)" for place in ARRAYS],
    *[f"{place} *= v" for place in ARRAYS],
    *[f"np.asarray({place})[1] = v" for place in ARRAYS],
    *[
        "borrowed[1] = v",
        "table[v] = v",
        "overrides.clear()",
        "holder.inner = type(holder.inner)(k=v)",
    ],
]
INSIDE = [
    *[change.replace("v", "(cell + 1) % 5") for change in ANYWHERE],
    *[f"{place} = y * 0.5" for place in ARRAYS],
    *["state['w'] = y * 0.25", "state['k'] = state['k'] * k", "holder.own = k", "cell = k / 2"],
    "y = y + generator.normal()",
]


def source(choose):
    lines = [f"y = nd.tanh(y {choose.choice('+-*')} {each})" for each in choose.sample(READINGS, 5)]
    writes = choose.sample(INSIDE, choose.choice([0, 0, 1, 2]))
    for write in writes:
        condition = choose.choice(["True", "table['k'] > 1", "number < 2"])
        lines.insert(choose.randrange(len(lines)), f"if {condition}: {write}")
    text = SURROUNDINGS.format(
        body="\n".join(f"        {line}" for line in lines),
        changes="\n".join(f"        if which == {at}: {each}" for at, each in enumerate(OUTSIDE)),
        everything=", ".join([*NUMBERS, *ARRAYS, "borrowed", "list(recent)", "items[1]"]),
    )
    return text, bool(writes)


def built(text):
    variables = {"__name__": "generated"}
    exec(text, variables)
    return variables["make"]()


@pytest.mark.filterwarnings("ignore::ndbridge.TraceWarning")
@pytest.mark.parametrize("seed", range(120))
def test_compiling_changes_no_result_and_no_effect(seed):
    choose = random.Random(seed)
    text, writes = source(choose)
    (function, change, ours), (plain, change_twin, theirs) = built(text), built(text)
    runs = Runs()
    compiled = nd.compile(lambda *given: runs.count() or function(*given))
    states = [{"w": nd.ones(2), "k": 0.5} for _ in range(2)]
    changes = 0
    for _ in range(24):
        if choose.random() < 0.5:
            which, value = choose.randrange(len(OUTSIDE)), choose.uniform(0.5, 2.5)
            change(which, value)
            change_twin(which, value)
            changes += 1
        x, k = nd.asarray([choose.random(), choose.random()]), choose.uniform(0.5, 1.5)
        assert_same(compiled(x, states[0], k), plain(x, states[1], k))
        pairs = zip([*ours(), *states[0].values()], [*theirs(), *states[1].values()], strict=True)
        for actual, expected in pairs:
            assert actual.__class__ is expected.__class__
            assert_same(nd.asarray(actual), nd.asarray(expected))
    assert writes or runs.total <= changes + 1
