"""Saving a training loop's whole state, so that it resumes to the same result."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gaitray.arrays import Weights
from gaitray.keys import digest
from gaitray.model import Context
from gaitray.training.learner import Learner
from gaitray.training.precision import has_bf16

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


class LoopCheckpoint:
    """One loop's part of a fit's checkpoint, which also keeps the fit's other loops."""

    def __init__(self, identity: list[Any], learners: Sequence[Learner], context: Context) -> None:
        self._learners, self._context = learners, context
        # Half a fit on other hardware would give a result that neither gives alone.
        hardware = torch.device(context.device).type, has_bf16(context.device)
        self._name = digest([identity, context.seed, hardware])
        self._stored = context.checkpoints.load() or {}
        self.in_use = bool(self._stored)  # whether the fit has run long enough to have one
        self.usable = True

    def restore(self) -> dict[str, Any] | None:
        """Puts the learners back as they were saved. Returns the loop's own `progress`."""
        own = [name for name in self._stored if name.startswith(self._name)]
        if not own:
            return None
        layout = json.loads(self._stored[self._name].tobytes())
        state = _unpack(layout, self._stored, self._context.device)
        self._stored = {name: self._stored[name] for name in self._stored.keys() - own}
        for learner, (bf16, *states) in zip(self._learners, state.pop("learners"), strict=True):
            learner.bf16 = bf16
            for part, saved in zip(_parts(learner), states, strict=True):
                part.load_state_dict(saved)
        return state

    def save(self, **progress: Any) -> None:
        """Stores the learners and `progress`. State that cannot be stored never ends a fit."""
        learners = [[one.bf16, *(p.state_dict() for p in _parts(one))] for one in self._learners]
        arrays: Weights = {}
        try:
            layout = json.dumps(_pack(progress | {"learners": learners}, arrays, self._name))
        except TypeError as error:
            self._context.tell(f"This fit cannot be resumed if it is interrupted: {error}")
            self.usable = False
            return
        arrays[self._name] = np.frombuffer(layout.encode(), np.uint8)
        self._context.checkpoints.save(self._stored | arrays)
        self.in_use = True


def _parts(learner: Learner) -> list[Any]:
    parts = learner.network, learner.optimiser, learner.schedule
    return [part for part in parts if part is not None]


def _pack(value: Any, arrays: Weights, prefix: str) -> Any:
    """Describes nested state as JSON, and moves its arrays into `arrays`. Nothing is pickled."""
    if isinstance(value, Tensor | np.ndarray):
        name = f"{prefix}/{len(arrays)}"
        if isinstance(value, np.ndarray):
            arrays[name] = value.copy("C")
            return ["array", name]
        arrays[name] = value.detach().cpu().numpy().copy("C")
        # A fused optimiser needs its moments laid out in memory as their weights are.
        return ["tensor", name, torch.empty_like(value, device="meta").stride(), value.is_cpu]
    if isinstance(value, dict):
        # A function in a schedule's state is made again with the schedule.
        items = [item for item in value.items() if not callable(item[1])]
        kind = "counter" if isinstance(value, Counter) else "dict"
        return [kind, *(_pack(item, arrays, prefix) for item in items)]
    if isinstance(value, list | tuple | set):
        kind = next(name for name, cls in _CONTAINERS.items() if isinstance(value, cls))
        return [kind, *(_pack(item, arrays, prefix) for item in value)]
    return value.item() if isinstance(value, np.generic) else value


def _unpack(layout: Any, arrays: Weights, device: str) -> Any:
    match layout:
        case ["array", name]:
            return arrays[name].copy()
        case ["tensor", name, strides, on_cpu]:
            saved = torch.tensor(arrays[name], device="cpu" if on_cpu else device)
            return saved.new_empty_strided(saved.shape, strides).copy_(saved)
        case [kind, *items]:
            items = [_unpack(item, arrays, device) for item in items]
            if kind in ("dict", "counter"):
                return Counter(dict(items)) if kind == "counter" else dict(items)
            return _CONTAINERS[kind](items)
    return layout
