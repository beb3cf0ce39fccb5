"""The named tuples that functions give."""

from collections import namedtuple

from ndbridge._core._array import record_descriptions, slow_paths

for _name, *_fields in map(str.split, record_descriptions()):
    globals()[_name] = namedtuple(_name, _fields, module="ndbridge.typing")

slow_paths["record_class"] = lambda description: globals()[description.split()[0]]
