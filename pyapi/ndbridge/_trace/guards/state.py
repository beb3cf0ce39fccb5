"""Follows names from a function to the values that it can read, and guards each step.

Only what the code names is followed. So a history of losses that is kept beside the weights, or
beside the key that is read, may change at every call without costing a trace.
"""

import decimal
import functools
import gc
import operator
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from ndbridge._core import TraceError
from ndbridge._core.abi import check, lib
from ndbridge._core.numpy_views import can_share, from_numpy
from ndbridge._trace.guards import kinds
from ndbridge._trace.guards.bytecode import Selector, Usage
from ndbridge._trace.guards.contents import Contents, contents_of
from ndbridge._trace.guards.guards import MISSING, ArrayReads, Guard
from ndbridge._trace.guards.kinds import Origin


@dataclass(eq=False)
class _Scope:
    """Where an object's attributes are looked up: its own dict, and then its classes'."""

    value: Any
    name: str
    tables: list[dict[str, Any]]
    at_first: frozenset[str]  # the keys of the first table
    is_open: bool = False

    def name_of(self, key: str) -> str:
        return f"{self.name}.{key}" if self.name else key


def _table_of(kind: type) -> dict[str, Any]:
    """The dict behind `vars(kind)`, which the check reads fastest."""
    table: dict[str, Any] = gc.get_referents(vars(kind))[0]
    return table


def _put(table: dict[Any, Any], key: Hashable, value: Any) -> None:
    if value is MISSING:
        table.pop(key, None)
    else:
        table[key] = value


def _assign(holder: Any, name: str, value: Any) -> None:
    assign = type if isinstance(holder, type) else object
    if value is MISSING:
        assign.__delattr__(holder, name)
    else:
        assign.__setattr__(holder, name, value)


def _slot(member: Any, value: Any) -> Any:
    try:
        return member.__get__(value)
    except AttributeError:
        return MISSING


def _cell(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _decimal_rounding() -> tuple[int, str]:
    context = decimal.getcontext()
    return context.prec, context.rounding


def _is_random(kind: type) -> bool:
    native = kinds.native_base(kind).__module__
    return native == "_random" or native.startswith("numpy.random")


def _runs_out(value: Any, contents: Contents) -> bool:
    """Whether it is an iterator that cannot be set back."""
    return hasattr(type(value), "__next__") and any(not each.undo for each in contents.guards)


class State:
    def __init__(self, reads: ArrayReads, *, can_undo: bool) -> None:
        self.guards: list[Guard] = []
        # Random generators. One that the trace has not drawn from is no concern of its program.
        self.generators: list[Guard] = []
        self.hidden: dict[str, Any] = {}  # what cannot be guarded, by name
        self.copies: list[tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]] = []
        self.seen: dict[int, Any] = {}
        self.functions: dict[int, list[FunctionType]] = defaultdict(list)  # by the code's id
        self.attributes: set[str] = {"__wrapped__"}
        self.stored: set[Hashable] = set()
        self._reads, self._can_undo = reads, can_undo
        self._optional: set[str] = set()
        self._selectors: dict[Hashable, set[Selector | None]] = defaultdict(set)
        self._selected: dict[Hashable, dict[int, tuple[str, Any]]] = defaultdict(dict)
        self._scopes: dict[int, _Scope] = {}
        self._parts: dict[int, list[tuple[str, Any]]] = defaultdict(list)
        self._classes: dict[int, type] = {}  # by their tables' ids
        self._guarded: set[tuple[int, Hashable]] = set()
        self._special_names: dict[int, set[str]] = defaultdict(set)  # by the code's id
        self._opened: set[int] = set()
        self._found_in_open: list[Any] = []  # what an opened object has since been found to hold
        self._ran: set[int] = set()
        self._pending: list[tuple[str, Any]] = []

    def reach(self, name: str, value: Any) -> None:
        self._pending.append((name, value))
        self._settle()

    def before_running(self, code: Any, usage: Usage, variables: dict[str, Any]) -> None:
        """Guards what this code can read, given the module's variables."""
        self._ran.add(id(code))
        self.stored |= usage.stored
        # An operator or a `for` calls a method that no code names.
        called_as = self._special_names[id(code)]
        self._name(usage.attributes | called_as, usage.optional, usage.selectors)
        is_library = kinds.origin_of(variables) is Origin.LIBRARY
        for name in usage.globals:
            if name in variables or not is_library:
                self._item(variables, name, name)
        for function in self.functions.get(id(code), ()):
            self._enter(function)
        self._settle()

    def _name(
        self,
        attributes: set[str],
        optional: set[str],
        selectors: Mapping[Any, set[Selector | None]],
    ) -> None:
        for key, given in selectors.items():
            if new := given - self._selectors[key]:
                self._selectors[key] |= new
                for name, value in list(self._selected[key].values()):
                    self._select(name, value, new)
        names = (attributes - self.attributes) | (optional - self._optional)
        self.attributes |= names
        self._optional |= optional
        for scope in list(self._scopes.values()) if names else ():
            self._look_up(scope, names)

    def open(self, values: Iterable[Any]) -> None:
        """For code that computes names: every attribute of these, and of what they hold."""
        waiting, self._found_in_open = [*values, *self._found_in_open], []
        done: set[int] = set()
        while waiting:
            value = waiting.pop()
            if type(value) in kinds.PLAIN_TYPES or id(value) in self._opened or id(value) in done:
                continue
            (self._opened if id(value) in self.seen else done).add(id(value))
            scope, parts = self._scopes.get(id(value)), self._parts.get(id(value), [])
            if scope and not scope.is_open:
                self._open(scope)
                parts = self._parts.get(id(value), [])
            if scope and issubclass(type(value), ModuleType):
                continue
            if scope:
                self._pending += [part for part in parts if type(part[1]) is dict]
            elif id(value) not in self.seen and not parts and type(value) in (list, tuple, dict):
                waiting += value.values() if type(value) is dict else value  # the trace made it
            self._settle()
            waiting += [part for _, part in parts]
        self._settle()

    def open_variables(self, variables: dict[str, Any]) -> None:
        for name in list(variables):
            if not name.startswith("_") and name in variables:
                self._item(variables, name, name)
                self._pending.append((name, variables[name]))
        self._settle()

    def reached(self) -> frozenset[int]:
        return frozenset(self.seen).union(*self._selected.values())

    def added_attributes(self) -> Iterator[Guard]:
        """Failed guards for those that the trace has given to objects that were there before it."""
        for scope in self._scopes.values():
            for key in scope.tables[0].keys() - scope.at_first:
                if key in self.stored or None in self.stored:
                    yield self._item_guard(scope.tables[0], key, scope.name_of(key), MISSING)

    def _settle(self) -> None:
        while self._pending:  # not recursive, since a linked list may be deeper than the stack
            name, value = self._pending.pop()
            if type(value) not in kinds.PLAIN_TYPES and id(value) not in self.seen:
                self.seen[id(value)] = value
                self._visit(name, value)

    def _found(self, holder: Any, key: Hashable, name: str, value: Any) -> None:
        """A dict or a module is followed only as far as the code selects from it under this key."""
        if value is MISSING or type(value) in kinds.PLAIN_TYPES:
            return
        self._parts[id(holder)].append((name, value))
        if id(holder) in self._opened and not issubclass(type(holder), ModuleType):
            self._found_in_open.append(value)
        if type(value) is dict or issubclass(type(value), ModuleType):
            self._selected[key][id(value)] = name, value
            self._select(name, value, self._selectors[key])
        else:
            self._pending.append((name, value))

    def _select(self, name: str, value: Any, selectors: Iterable[Selector | None]) -> None:
        is_dict = type(value) is dict
        for selector in list(selectors):
            if selector is None or selector.is_item != is_dict or selector.key == "__dict__":
                self._pending.append((name, value))
            elif is_dict:
                self._item(value, selector.key, f"{name}[{selector.key!r}]")
            else:
                self._item(vars(value), selector.key, f"{name}.{selector.key}", value)

    def _item_guard(self, table: dict[Any, Any], key: Any, name: str, value: Any) -> Guard:
        if kind := self._classes.get(id(table)):
            undo = functools.partial(_assign, kind, key, value)
        else:
            undo = functools.partial(_put, table, key, value)
        target = id(table) if name.endswith("]") else key
        return Guard(None, (table, key, MISSING), value, name, undo, target)

    def _item(self, table: dict[Any, Any], key: Hashable, name: str, holder: Any = None) -> None:
        if (id(table), key) not in self._guarded:
            self._guarded.add((id(table), key))
            value = dict.get(table, key, MISSING)
            self.guards.append(self._item_guard(table, key, name, value))
            self._found(table if holder is None else holder, key, name, value)

    def _reading(self, name: str, read: Any, *arguments: Any, undo: Any = None) -> Any:
        value = read(*arguments)
        undo = undo and functools.partial(undo, value)
        self.guards.append(Guard(read, arguments, value, name, undo, name.rpartition(".")[2]))
        return value

    def _visit(self, name: str, value: Any) -> None:
        kind = type(value)
        if kind is decimal.Decimal or value is decimal.Decimal:
            self._reading("the decimal context", _decimal_rounding)
        if kind is FunctionType:
            self._visit_function(name, value)
        elif issubclass(kind, ModuleType):
            self._add_scope(name, value, [vars(value)])
        elif issubclass(kind, type):
            if kinds.class_origin(value) in (Origin.USER, Origin.LIBRARY):
                self._add_scope(value.__name__, value, self._tables(*value.__mro__, *kind.__mro__))
        elif not self._is_beside_the_point(value):
            self._visit_object(name, value)

    def _is_beside_the_point(self, value: Any) -> bool:
        """The engine's arrays are among them, since it notes its own reads."""
        return (
            issubclass(type(value), kinds.Unwatched)
            or kinds.class_origin(type(value)) in (Origin.ENGINE, Origin.OUTPUT)
            or value is MISSING
            or value is lib
            or kinds.is_output(value)
            or kinds.is_bookkeeping(type(value))
        )

    def _visit_function(self, name: str, function: FunctionType) -> None:
        if kinds.origin_of(function.__globals__) in (Origin.ENGINE, Origin.OUTPUT):
            self._pending.append((name, vars(function).get("__wrapped__")))
            return
        self._add_scope(name, function, [vars(function)])
        self.functions[id(function.__code__)].append(function)
        if id(function.__code__) in self._ran:
            self._enter(function)

    def _enter(self, function: FunctionType) -> None:
        if (id(function), "__code__") in self._guarded:
            return
        self._guarded.add((id(function), "__code__"))
        if kinds.origin_of(function.__globals__) is Origin.USER:  # reloading replaces it
            self._reading(function.__name__, getattr, function, "__code__")
        for defaults in ("__defaults__", "__kwdefaults__"):
            if getattr(function, defaults):
                name = f"a default of {function.__name__}"
                self._pending.append((name, self._reading(name, getattr, function, defaults)))
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if (id(cell), name) not in self._guarded:
                self._guarded.add((id(cell), name))
                undo = functools.partial(_assign, cell, "cell_contents")
                read = (_cell, cell) if _cell(cell) is MISSING else (getattr, cell, "cell_contents")
                self._found(cell, name, name, self._reading(name, *read, undo=undo))

    def _visit_object(self, name: str, value: Any) -> None:
        kind = type(value)
        if kind in (operator.attrgetter, operator.methodcaller):
            words = set(re.findall(r"\w+", repr(value)))
            self._name(words, words, {word: {None} for word in words})
        if _is_random(kind) and hasattr(value, "bit_generator"):
            self._pending.append((name, value.bit_generator))
        elif kinds.is_foreign_code(value):
            self.hidden[name] = value
        elif (contents := contents_of(value, name)) is None or _runs_out(value, contents):
            self.hidden[name] = value
            if self._can_undo and hasattr(kind, "__next__"):
                raise TraceError(
                    f"the function reads the iterator `{name}`, and tracing it would use up its "
                    "items. Make them an input, or give a Predictor a dtype, so that it need not "
                    "trace before it is called"
                )
        else:
            (self.generators if _is_random(kind) else self.guards).extend(contents.guards)
            self._parts[id(value)] += contents.parts
            self._pending += self._parts[id(value)]
        if issubclass(kind, np.ndarray) and not value.dtype.hasobject:
            self._visit_elements(name, np.asarray(value))
        tables = self._tables(*kind.__mro__)
        if tables:
            self._reading(name, type, value)
        if kind.__dictoffset__ or kinds.native_base(kind).__name__ == "_local":
            tables.insert(0, self._reading(name, vars, value))
        self._add_scope(name, value, tables)
        if kinds.is_read_from_c(kind) and tables and tables[0] is getattr(value, "__dict__", None):
            self._pending.append((name, tables[0]))

    def _visit_elements(self, name: str, array: np.ndarray[Any, Any]) -> None:
        if can_share(array) and array.ndim <= lib.NDB_MAX_RANK:
            borrowed = from_numpy(array)
            check(lib.ndb_reads_add(self._reads._handle, borrowed._handle))
        else:
            self._reading(name, array.tobytes)
        if self._can_undo and array.flags.writeable:
            self.copies.append((array, array.copy()))

    def _tables(self, *classes: type) -> list[dict[str, Any]]:
        tables = []
        for kind in classes:
            if not kinds.is_fixed(kind):
                tables.append(table := _table_of(kind))
                if id(table) not in self._classes:
                    self._classes[id(table)] = kind
                    self._visit_special_methods(kind, table)
        return tables

    def _visit_special_methods(self, kind: type, table: dict[str, Any]) -> None:
        for key, member in list(table.items()):
            if key.startswith("__") and type(member) in (FunctionType, classmethod, staticmethod):
                function = getattr(member, "__func__", member)
                self._special_names[id(getattr(function, "__code__", None))].add(key)
                self._pending.append((f"{kind.__name__}.{key}", member))

    def _add_scope(self, name: str, value: Any, tables: list[dict[str, Any]]) -> None:
        if tables:
            scope = self._scopes[id(value)] = _Scope(value, name, tables, frozenset(tables[0]))
            self._look_up(scope, self.attributes)

    def _look_up(self, scope: _Scope, names: set[str]) -> None:
        """In every table, since an earlier one may come to hide it, and `super` reads on."""
        present = set().union(*(names & table.keys() for table in scope.tables))
        if type(scope.value) is not FunctionType:
            present |= names & self._optional
        for key in present - {"__dict__", "__class__"}:
            holders = [at for at, table in enumerate(scope.tables) if key in table]
            name = scope.name_of(key)
            for table in scope.tables[: max(holders, default=len(scope.tables)) + 1]:
                self._item(table, key, name, scope.value)
                member = table.get(key)
                if type(member) is MemberDescriptorType and not isinstance(scope.value, type):
                    self._visit_slot(scope, key, member)

    def _visit_slot(self, scope: _Scope, key: str, member: Any) -> None:
        if (id(scope.value), key) not in self._guarded:
            self._guarded.add((id(scope.value), key))
            name, undo = scope.name_of(key), functools.partial(_assign, scope.value, key)
            value = self._reading(name, _slot, member, scope.value, undo=undo)
            self._found(scope.value, key, name, value)

    def _open(self, scope: _Scope) -> None:
        scope.is_open = True
        value = scope.value
        if issubclass(type(value), ModuleType):
            self._open_module(scope.name, value)
        if type(value) is FunctionType or issubclass(type(value), ModuleType):
            return
        own = [
            table
            for table in scope.tables
            if (kind := self._classes.get(id(table))) is None
            or kinds.class_origin(kind) is Origin.USER
        ]
        keys = {key for table in own for key in table if not key.startswith("__")}
        self._look_up(scope, keys)
        for table in own:
            self._reading(scope.name, len, table)

    def _open_module(self, name: str, module: ModuleType) -> None:
        variables = vars(module)
        if kinds.origin_of(variables) is Origin.USER:
            self._reading(name, len, variables)
            self.open_variables(variables)
        else:  # it stays as it is, but its functions may be the methods of a random generator
            bound = MethodType, BuiltinFunctionType
            self._pending += [(name, x) for x in list(variables.values()) if type(x) in bound]
