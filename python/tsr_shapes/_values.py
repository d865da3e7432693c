"""Descriptions of live values: types and sizes, but no data. None of the user's code runs for them."""

from __future__ import annotations

import math
import os
import sys
import sysconfig
from types import GetSetDescriptorType
from typing import Any

Json = Any
OTHER = {"kind": "other"}
MOST_ITEMS = 64
MOST_VALUES = 20_000
DEEPEST = 24
LONGEST_TEXT = 200
MEMBERS = ("_parameters", "_buffers", "_modules")


def is_users(path: str) -> bool:
    """Whether a file is neither Python's own nor that of an installed package."""
    is_installed = "site-packages" in path or "dist-packages" in path or path.startswith(sysconfig.get_path("stdlib"))
    return os.path.isfile(path) and not is_installed and not path.startswith(os.path.dirname(__file__))


def _is_a(value: object, module: str, name: str) -> bool:
    """It imports nothing, and does not ask the value for its `__class__`."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _number_type(dtype: Any) -> str | None:
    return str(dtype.name) if _is_a(dtype, "numpy", "dtype") and dtype.kind in "biufc" else None


def _array(value: Any) -> Json:
    plain = sys.modules["numpy"].ndarray
    dtype, shape = _number_type(plain.dtype.__get__(value)), plain.shape.__get__(value)
    # A matrix multiplies in another way.
    is_plain = dtype is not None and not _is_a(value, "numpy", "matrix")
    return {"kind": "array", "dtype": dtype, "shape": shape} if is_plain else OTHER


def _tensor(value: Any) -> Json:
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction():
        return {
            "kind": "tensor",
            "dtype": str(torch.Tensor.dtype.__get__(value)).removeprefix("torch."),
            "shape": list(torch.Tensor.size(value)),
            "strides": torch.Tensor.stride(value),
            "device": str(torch.Tensor.device.__get__(value)),
            "is_parameter": _is_a(value, "torch.nn", "Parameter"),
        }


def _table(value: Any) -> Json:
    is_frame = value.ndim == 2
    if is_frame and value.shape[1] > MOST_VALUES:
        return OTHER
    dtypes = value.dtypes.items() if is_frame else [(None, value.dtype)]
    columns = [(label if type(label) in (str, int) else None, _number_type(dtype)) for label, dtype in dtypes]
    return {"kind": "table", "is_frame": is_frame, "length": len(value), "columns": columns}


def _attributes(value: object) -> dict[str, Any]:
    """A class may put a property in the place of `__dict__`."""
    found = (vars(kind).get("__dict__") for kind in type.mro(type(value)))
    plain = next(each for each in found if type(each) is GetSetDescriptorType)
    return dict(plain.__get__(value))


class Describer:
    def __init__(self) -> None:
        self.left = MOST_VALUES
        self.around: list[int] = []

    def describe(self, value: object) -> Json:
        self.left -= 1
        if self.left < 0 or len(self.around) > DEEPEST or id(value) in self.around:
            return OTHER
        self.around.append(id(value))
        try:
            return self._description(value)
        except Exception:
            # A sparse tensor has no strides, and a lazy parameter no shape.
            return OTHER
        finally:
            self.around.pop()

    def _entries(self, entries: dict[Any, Any], skips_private: bool = False) -> dict[str, Json]:
        named = ((key, item) for key, item in dict.items(entries) if type(key) is str)
        return {key: self.describe(item) for key, item in named if not (skips_private and key.startswith("_"))}

    def _description(self, value: Any) -> Json:
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) < 2**63):
            return value
        if (kind is float and math.isfinite(value)) or (kind is str and len(value) <= LONGEST_TEXT):
            return value if kind is float or value.isprintable() else OTHER
        if _is_a(value, "numpy", "integer"):
            return sys.modules["numpy"].generic.item(value)
        if _is_a(value, "numpy", "ndarray"):
            return _array(value)
        if _is_a(value, "torch", "Tensor"):
            return _tensor(value)
        if _is_a(value, "pandas", "DataFrame") or _is_a(value, "pandas", "Series"):
            return _table(value) if kind.__module__.startswith("pandas") else OTHER
        if (kind in (list, tuple) or _is_a(value, "torch", "Size")) and len(value) <= MOST_ITEMS:
            return {"kind": "list" if kind is list else "tuple", "items": [self.describe(item) for item in value]}
        if kind is dict and len(value) <= MOST_ITEMS and all(type(key) is str for key in value):
            return {"kind": "dict", "entries": self._entries(value)}
        is_layer = _is_a(value, "torch.nn", "Module")
        home = getattr(sys.modules.get(kind.__module__), "__dict__", {}).get("__file__") or ""
        if not (is_layer or kind.__module__ == "__main__" or is_users(home)) or issubclass(kind, type):
            return OTHER
        attributes = _attributes(value)
        return {
            "kind": "object",
            "module": kind.__module__,
            "name": kind.__name__,
            "attributes": self._entries(attributes, skips_private=is_layer),
            "members": {name: self._entries(attributes[name]) for name in MEMBERS if is_layer},
        }
