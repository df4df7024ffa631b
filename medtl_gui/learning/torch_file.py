"""Vets a `.pth` file before PyTorch reads it.

PyTorch's `weights_only` reader runs no code, but a few bytes can make it fill the memory. So the file's
pickles are first read as text, and must describe a table of tensors no larger than the file and nothing else.
"""

import io
import math
import pickletools
import re
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

_MOST_PICKLE_BYTES = 2 << 20
_MOST_DEPTH = 12
_LONGEST_AXIS = 1 << 16
_LEGACY_PICKLES = 5  # before PyTorch 1.6, a file began with these
_TABLE = "collections OrderedDict"
_TENSOR = ("torch._utils _rebuild_tensor", "torch._utils _rebuild_tensor_v2")
_HARMLESS = re.compile(
    r"torch\._utils _rebuild_parameter|torch(\.cuda)? (Float|Half|BFloat16|Double|Long|Int|Bool|Byte)Storage"
)
_IN_PLACE = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "BUILD")
_CONTAINERS = ("EMPTY_DICT", "EMPTY_LIST")


class _Item(NamedTuple):
    """What would be on the unpickler's stack."""

    value: Any  # a number, a name, or a tuple of items
    depth: int = 0  # 0: it holds nothing, so repeating it costs nothing


def check_torch_file(path: Path) -> None:
    """Raises ValueError, or whatever a damaged file makes the zip or pickle readers raise."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_MOST_PICKLE_BYTES)
    if not start.startswith(b"PK\x03\x04"):
        stream = io.BytesIO(start)
        for _ in range(_LEGACY_PICKLES):
            _check_pickle(stream, size)
        return
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        _require(sum(entry.file_size for entry in entries) <= 2 * size)
        [pickled] = (entry for entry in entries if entry.filename.lower().endswith("data.pkl"))
        with archive.open(pickled) as entry:
            _check_pickle(io.BytesIO(entry.read(_MOST_PICKLE_BYTES)), size)


def _check_pickle(stream: BinaryIO, file_size: int) -> None:
    stack: list[_Item] = []
    marks: list[int] = []
    memo: dict[Any, _Item] = {}
    storages: dict[Any, int] = {}
    for code, argument, _ in pickletools.genops(stream):
        if code.name == "MARK":
            marks.append(len(stack))
        elif code.name.endswith("PUT"):
            memo[argument] = stack[-1]
        elif code.name.endswith("GET"):
            _require(memo[argument].depth == 0)
            stack.append(memo[argument])
        elif code.name != "PROTO":
            before = code.stack_before
            marked = pickletools.markobject in before
            first = marks.pop() - before.index(pickletools.markobject) if marked else len(stack) - len(before)
            _require(first >= (marks[-1] if marks else 0))
            taken, stack[first:] = stack[first:], []
            if code.name == "BINPERSID":
                _, _, key, _, count, *_ = taken[0].value
                _require(type(count.value) is int and count.value >= 0)
                storages.setdefault(key.value, count.value)
            stack.append(_result(code.name, argument, taken, file_size))
            _require(stack[-1].depth <= _MOST_DEPTH)
    _require(sum(storages.values()) <= 2 * file_size)


def _result(code: str, argument: Any, taken: list[_Item], file_size: int) -> _Item:
    if code == "GLOBAL":
        _require(argument in (_TABLE, *_TENSOR) or bool(_HARMLESS.fullmatch(argument)))
    elif code == "REDUCE" and taken[0].value in _TENSOR:
        _, offset, shape, strides, *_ = taken[1].value
        axes, steps = ([each.value for each in part.value] for part in (shape, strides))
        _require(all(type(number) is int and number >= 0 for number in (offset.value, *axes, *steps)))
        _require(
            len(axes) <= 8 and max(axes, default=0) <= _LONGEST_AXIS and math.prod(axes) <= 2 * file_size
        )
        return _Item("tensor")
    elif code == "REDUCE" and taken[0].value == _TABLE:
        _require(all(each.value is None for each in taken[1].value))  # from a list: a tensor would be walked
    elif code in _IN_PLACE:
        _require(code != "BUILD" or (taken[0].value, taken[1].value) == (_TABLE, None))
        return _Item(taken[0].value, max(taken[0].depth, *(each.depth + 1 for each in taken[1:])))
    _require(code != "NEWOBJ")
    if not taken:
        return _Item(() if code == "EMPTY_TUPLE" else argument, depth=int(code in _CONTAINERS))
    depth = 1 + max(each.depth for each in taken)
    if code.startswith("TUPLE"):
        return _Item(tuple(taken), depth)
    return _Item(_TABLE if taken[0].value == _TABLE else None, depth)


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError("the file is more than a table of tensors")
