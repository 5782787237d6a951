"""An object's state as plain data that loads with `weights_only=True`, and back.

This is why an agent needs no saving code of its own. Each value becomes a pair of its kind and its data.
"""

import collections
import enum
import logging
import random
import types
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from cdrl_harness.errors import UserError

_PLAIN = type(None), bool, int, float, str, bytes
_SEQUENCES: dict[str, type] = {"list": list, "tuple": tuple, "deque": collections.deque, "set": set}
_UNCHANGING = (
    *(BaseModel, type, enum.Enum, range, PurePath, logging.Logger, torch.device, torch.dtype, np.dtype),
    *(types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType, np.ufunc),
    *(weakref.ref, torch.distributions.Distribution),  # made afresh by each forward pass
)
_MODULE_INTERNALS = vars(torch.nn.Module()).keys() - {"training"}


def snapshot(value: Any, name: str = "state", enclosing: tuple[int, ...] = ()) -> tuple[str, Any]:
    def part(item: Any, suffix: str) -> tuple[str, Any]:
        return snapshot(item, name + suffix, (*enclosing, id(value)))

    if type(value) in _PLAIN:
        return "plain", value
    if isinstance(value, _UNCHANGING) or id(value) in enclosing:
        return "unchanging", None
    if isinstance(value, torch.Tensor):
        return "tensor", value.detach()
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        return "array" if isinstance(value, np.ndarray) else "scalar", torch.from_numpy(np.array(value))
    if isinstance(value, np.random.Generator):
        return "generator", part(value.bit_generator.state, "")
    if isinstance(value, np.random.RandomState | torch.Generator):
        return "get_state", part(value.get_state(), "")
    if isinstance(value, random.Random):
        return "getstate", value.getstate()
    if isinstance(value, torch.nn.Module):
        loose = {key: _loose_attributes(module) for key, module in value.named_modules()}
        return "module", (part(value.state_dict(), ""), part({k: v for k, v in loose.items() if v}, ""))
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return "state_dict", part(value.state_dict(), "")
    if isinstance(value, dict):
        return "dict", [(part(key, ""), part(item, f"[{key!r}]")) for key, item in value.items()]
    for kind, sequence in _SEQUENCES.items():
        if isinstance(value, sequence):
            return kind, [part(item, f"[{index}]") for index, item in enumerate(value)]  # type: ignore[arg-type, var-annotated]
    if hasattr(value, "__dict__"):
        return "object", {key: part(item, f".{key}") for key, item in vars(value).items()}
    raise UserError(
        f"{name} is a {type(value).__name__}, which a checkpoint cannot hold; keep it in an object "
        "with state_dict() and load_state_dict()"
    )


def _loose_attributes(module: torch.nn.Module) -> dict[str, Any]:
    """What a module keeps outside its state_dict, such as counters and running statistics."""
    attributes = {key: value for key, value in vars(module).items() if key not in _MODULE_INTERNALS}
    if type(module).__module__.startswith("torch."):  # the rest of what torch's own layers hold is derived
        kinds = int, float, np.ndarray, np.generic, torch.Tensor
        return {key: v for key, v in attributes.items() if not key.startswith("_") and isinstance(v, kinds)}
    return attributes


def restore(current: Any, saved: tuple[str, Any], name: str = "state") -> Any:
    """The saved value. Tensors and objects are filled in place, since others may refer to them."""
    kind, data = saved
    match kind:
        case "plain":
            return data
        case "unchanging":
            return current
        case "tensor":
            if isinstance(current, torch.Tensor) and (current.shape, current.dtype) == (
                data.shape,
                data.dtype,
            ):
                current.detach().copy_(data)
                return current
            return data.clone()
        case "array":
            return data.cpu().numpy().copy()
        case "scalar":
            return data.cpu().numpy()[()]
        case "dict":
            old = current if isinstance(current, dict) else {}
            keyed = [(restore(None, key), item) for key, item in data]
            entries = {key: restore(old.get(key), item, f"{name}[{key!r}]") for key, item in keyed}
            old.clear()
            old.update(entries)
            return old
        case _ if kind in _SEQUENCES:
            return _restore_sequence(current, _SEQUENCES[kind], data, name)
    if current is None:
        raise UserError(f"{name} cannot be restored from the checkpoint; create it in __init__")
    match kind:
        case "generator":
            current.bit_generator.state = restore(None, data)
        case "get_state":
            current.set_state(restore(None, data))
        case "getstate":
            current.setstate(data)
        case "state_dict":
            current.load_state_dict(restore(None, data, name))
        case "module":
            current.load_state_dict(restore(None, data[0]))
            for key, (_, attributes) in data[1][1]:
                loose = {restore(None, attribute): item for attribute, item in attributes}
                restore(current.get_submodule(restore(None, key)), ("object", loose), name)
        case "object":
            for key, item in data.items():
                vars(current)[key] = restore(vars(current).get(key), item, f"{name}.{key}")
    return current


def _restore_sequence(current: Any, kind: type, data: list[Any], name: str) -> Any:
    old: list[Any] = list(current) if isinstance(current, kind) else []  # type: ignore[call-overload]
    # A list such as [zeros] * 3 holds one tensor three times, which cannot take three values.
    if len(old) != len(data) or len({id(item) for item in old}) < len(old):
        old = [None if isinstance(item, torch.Tensor) else item for item in old]
    old += [None] * (len(data) - len(old))
    items = [restore(old[index], item, f"{name}[{index}]") for index, item in enumerate(data)]
    if kind is collections.deque:
        return collections.deque(items, getattr(current, "maxlen", None))
    return current._make(items) if hasattr(current, "_make") else kind(items)


class GlobalRandomness:
    """The global generators of Python, NumPy and torch, which users' agents and environments may use."""

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)

    def state_dict(self) -> dict[str, Any]:
        version, words, gaussian = random.getstate()
        return {
            "python": (version, np.array(words), gaussian),
            "numpy": np.random.get_state(),
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        version, words, gaussian = state["python"]
        random.setstate((version, tuple(words.tolist()), gaussian))
        np.random.set_state(state["numpy"])
        torch.set_rng_state(state["torch"])
        if state["cuda"] is not None:
            torch.cuda.set_rng_state(state["cuda"])

    @contextmanager
    def forked(self, seed: int) -> Iterator[None]:
        state = self.state_dict()
        self.seed(seed)
        try:
            yield
        finally:
            self.load_state_dict(state)
