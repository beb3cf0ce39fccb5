"""The names that a piece of code uses, read from its instructions.

A pattern that is not recognised counts as the widest use, so a new Python costs only precision.
"""

import builtins
import dis
import functools
import itertools
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

BY_COMPUTED_NAME = frozenset(["getattr", "hasattr", "setattr", "delattr", "vars"])
_ANY_ATTRIBUTE = frozenset(["__dict__", "__getattribute__", "attrgetter", "methodcaller"])
_ATTRIBUTE_IN_TEMPLATE = re.compile(r"{\w*\.")

# Compiled code, which would see through the stand-in for a float, or would miss that it is NaN.
_TYPE_TESTS = frozenset(["type", "is_float", "is_scalar"])
_NAN_TESTS = frozenset(["isna", "isnull", "notna", "notnull"])
# These read the clock in compiled code, given "now" or as `Timestamp.now`.
_DATE_MAKERS = frozenset(["Period", "Timestamp", "datetime64", "to_datetime"])
_OUTPUT = frozenset(["print", "log", "debug", "info", "warn", "warning", "error", "critical"])

_GLOBAL_LOADS = frozenset(["LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"])
_GLOBAL_STORES = frozenset(["STORE_GLOBAL", "DELETE_GLOBAL"])
_ATTRIBUTE_LOADS = frozenset(["LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"])
_ATTRIBUTE_STORES = frozenset(["STORE_ATTR", "DELETE_ATTR"])
_CONSTANTS = frozenset(["LOAD_CONST", "LOAD_SMALL_INT"])
_BUILTINS = frozenset(vars(builtins))
_PADDING = frozenset(["EXTENDED_ARG", "NOP", "PRECALL", "PUSH_NULL"])


class Selector(NamedTuple):
    """`.key`, or `[key]`."""

    key: Hashable
    is_item: bool


@dataclass
class Usage:
    globals: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    # Attributes whose absence it may survive, so that their coming is a change.
    optional: set[str] = field(default_factory=set)
    # The variables, attributes and constant keys that it assigns or deletes.
    stored: set[Hashable] = field(default_factory=set)
    # What follows each load of a variable, attribute or key. None if the value goes on whole.
    selectors: dict[Hashable, set[Selector | None]] = field(default_factory=dict)
    imports: set[tuple[str, int]] = field(default_factory=set)  # with the number of leading dots
    # Variables that it gives to `type` or the like, other than for an error's message.
    typed: dict[str, str] = field(default_factory=dict)
    tested_for_nan: dict[str, str] = field(default_factory=dict)
    clock: str | None = None
    compares_identity: bool = False
    tests_membership: bool = False
    computes_names: bool = False
    writes_items: bool = False


def _is_variable(instruction: dis.Instruction) -> bool:
    name = instruction.opname
    return name.startswith("LOAD_FAST") or name == "LOAD_DEREF" or name in _GLOBAL_LOADS


def _is_subscript(instruction: dis.Instruction) -> bool:
    return instruction.opname.endswith("_SUBSCR") or instruction.argrepr == "[]"


def _selector(following: Sequence[dis.Instruction]) -> Selector | None:
    match following:
        case [first, *_] if first.opname in _ATTRIBUTE_LOADS:
            return Selector(first.argval, False)
        case [first, second, *_] if first.opname in _CONSTANTS and _is_subscript(second):
            return Selector(first.argval, True) if isinstance(first.argval, str | int) else None
    return None


def _literal_name(following: Sequence[dis.Instruction]) -> str | None:
    """The "c" of `getattr(a.b, "c")` or `getattr(a, "c", default)`."""
    if not following or not _is_variable(following[0]):
        return None
    match list(itertools.dropwhile(lambda each: each.opname == "LOAD_ATTR", following[1:])):
        case [name, *rest] if name.opname == "LOAD_CONST" and isinstance(name.argval, str):
            default = rest[0].opname in _CONSTANTS or _is_variable(rest[0])
            return name.argval if rest[default].opname == "CALL" else None
    return None


def _ends_statement(instruction: dis.Instruction) -> bool:
    return instruction.opname.startswith(("RAISE", "RETURN", "STORE", "POP", "JUMP"))


def _ending(following: Sequence[dis.Instruction]) -> str:
    return next((each.opname for each in following if _ends_statement(each)), "")


@functools.lru_cache(maxsize=4096)
def is_output(code: CodeType, offset: int) -> bool:
    """Whether the statement there only prints, logs or raises what it computes."""
    instructions = list(dis.get_instructions(code))
    before = [each for each in instructions if each.offset <= offset]
    ending = _ending(instructions[len(before) :])
    statement = itertools.takewhile(lambda each: not _ends_statement(each), reversed(before))
    loaded = (each.argval for each in statement if each.opname in _GLOBAL_LOADS | _ATTRIBUTE_LOADS)
    return ending.startswith("RAISE") or (ending == "POP_TOP" and not _OUTPUT.isdisjoint(loaded))


def _note_call(usage: Usage, name: str, following: Sequence[dis.Instruction]) -> None:
    match following:
        case [given, *_] if name in _DATE_MAKERS and given.argval in ("now", "today", "utcnow"):
            if not _is_variable(given):
                usage.clock = name
        case [given, call, *_] if _is_variable(given) and call.opname == "CALL":
            if name in _TYPE_TESTS and not _ending(following).startswith("RAISE"):
                usage.typed[given.argval] = name
            elif name in _NAN_TESTS:
                usage.tested_for_nan[given.argval] = name


def _is_singleton(load: dis.Instruction) -> bool:
    """Whether it looks like None, a type or a member of an enumeration."""
    if load.opname == "LOAD_ATTR":
        return bool(load.argval[0].isupper())
    return load.opname in _CONSTANTS or (load.opname in _GLOBAL_LOADS and load.argval in _BUILTINS)


def _note_builtin(usage: Usage, name: str, following: Sequence[dis.Instruction]) -> None:
    if name == "id":
        usage.compares_identity = True
    elif name in BY_COMPUTED_NAME:
        if literal := _literal_name(following):
            usage.optional.add(literal)
            usage.selectors.setdefault(literal, set()).add(None)
        else:
            usage.computes_names = True
        if name in ("setattr", "delattr"):
            usage.stored.add(literal)  # None stands for any


def _note(usage: Usage, at: int, instructions: Sequence[dis.Instruction]) -> None:
    instruction, following = instructions[at], instructions[at + 1 : at + 24]
    op, name = instruction.opname, instruction.argval
    is_key = (selector := _selector(instructions[at : at + 2])) is not None and selector.is_item
    if op in _GLOBAL_LOADS | _GLOBAL_STORES:
        usage.globals.add(name)
        _note_builtin(usage, name, following)
    elif op in _ATTRIBUTE_LOADS | _ATTRIBUTE_STORES:
        usage.attributes.add(name)
    elif op == "IS_OP":
        usage.compares_identity |= not _is_singleton(instructions[at - 1])
    elif op == "IMPORT_NAME":
        usage.imports.add((name, instructions[at - 2].argval))
    elif op in ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE") or (
        op == "BINARY_OP" and instruction.argrepr.endswith("=")
    ):
        usage.writes_items = True

    if op in _GLOBAL_LOADS | _ATTRIBUTE_LOADS:
        _note_call(usage, name, following)
    if op in _GLOBAL_LOADS | _ATTRIBUTE_LOADS or op == "LOAD_DEREF" or is_key:
        usage.selectors.setdefault(name, set()).add(_selector(following[is_key:]))
    elif op in _GLOBAL_STORES | _ATTRIBUTE_STORES or op in ("STORE_DEREF", "DELETE_DEREF"):
        usage.stored.add(name)


@functools.lru_cache(maxsize=4096)
def usage_of(code: CodeType) -> Usage:
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _PADDING]
    usage = Usage()
    for at in range(len(instructions)):
        _note(usage, at, instructions)
    ops = {instruction.opname for instruction in instructions}
    templates = (each for each in code.co_consts if isinstance(each, str))
    formats = "format" in code.co_names and any(map(_ATTRIBUTE_IN_TEMPLATE.search, templates))
    if formats or "MATCH_CLASS" in ops or not _ANY_ATTRIBUTE.isdisjoint(code.co_names):
        usage.computes_names = True
    usage.tests_membership = "CONTAINS_OP" in ops or not {"count", "index"}.isdisjoint(
        code.co_names
    )
    if "PUSH_EXC_INFO" in ops:  # a `try` or a `with`
        usage.optional |= usage.attributes
    usage.attributes |= usage.optional
    return usage
