"""What a small file may ask for. docs/limits.md lists every limit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_ARRAYS = 1 << 18
# Files of arrays are often masks and other near-empty things, which shrink a thousandfold.
UNPACKED_ARRAY_BYTES = 4 << 30
_MOST_GROWTH = 100

_MOST_NODES = 1 << 18
_LONGEST_JSON = 100_000_000  # as safetensors has it
_MOST_JSON_VALUES = 1 << 23


def check_unpacked(size: int, file_size: int, allowance: int) -> None:
    """A file of any size may unpack to `allowance` bytes."""
    if size > max(allowance, _MOST_GROWTH * file_size):
        raise ValueError(
            f"its {file_size} bytes would unpack to {size}; the limit is {allowance} bytes, or "
            f"{_MOST_GROWTH} times the file's size if that is more"
        )


def check_node_count(count: int) -> None:
    """Also for the parts or layers of one node, each of which becomes a node."""
    if count > _MOST_NODES:
        raise ValueError(f"its graph has more nodes than the limit of {_MOST_NODES}")


def check_json_length(length: int) -> None:
    if length > _LONGEST_JSON:
        raise ValueError(f"it has {length} bytes of JSON, and the limit is {_LONGEST_JSON}")


def json_bytes(path: Path) -> bytes:
    check_json_length(path.stat().st_size)
    return path.read_bytes()


def parse_json(data: bytes | bytearray, as_object: Callable[[Any], Any] | None = None) -> Any:
    """Three bytes of JSON can take a hundred in memory, so its values are counted first."""
    if sum(map(data.count, b",[{")) > _MOST_JSON_VALUES:
        raise ValueError(f"it has more values than the limit of {_MOST_JSON_VALUES}")
    import json  # here, since `import ndbridge` does without it

    try:
        return json.loads(data, object_pairs_hook=as_object)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON, or is cut short: {error}") from None
