"""Loading weights into a timm model, which by itself would leave missing ones random."""

from typing import Any

import timm
import torch
from torch import Tensor

from gaitray.arrays import Weights
from gaitray.errors import InputError
from gaitray.model import WRAPPERS


def create_from(name: str, weights: Weights, options: dict[str, Any]) -> Any:
    """Builds the model with all its weights taken from these, except those of its classifier."""
    state = {WRAPPERS.sub("", key): torch.tensor(value) for key, value in weights.items()}
    if len(state) < len(weights) or not state:
        raise _refusal(name, "it holds no tensor, or two copies of one")
    config = timm.models.get_pretrained_cfg(name)
    classifier = (config and config.classifier) or ()
    heads = tuple(f"{h}." for h in ([classifier] if isinstance(classifier, str) else classifier))
    # timm insists on the file's classifier if it expects one with the same number of classes.
    usual = all(len(state.get(f"{head}weight", ())) == config.num_classes > 0 for head in heads)
    overlay = {} if usual else {"num_classes": -1}

    def load(state: dict[str, Tensor]) -> Any:
        source = overlay | {"state_dict": dict(state)}  # timm removes entries from it
        try:
            return timm.create_model(name, True, pretrained_cfg_overlay=source, **options)
        except RuntimeError as error:
            if "loading state_dict" not in str(error):
                raise
            raise _refusal(name, str(error).splitlines()[1].strip()[:200]) from error

    network = load(state)
    own = network.state_dict()
    needed = [key for key in own if own[key].is_floating_point() and not key.startswith(heads)]
    floats = {key: value for key, value in state.items() if value.is_floating_point()}
    if floats.keys() >= set(needed):
        # ResNet-34's weights include all of ResNet-18's names, in the same shapes.
        body = {_top(key) for key in needed} - set(map(_top, heads))
        for key in sorted(floats.keys() - own.keys()):
            if key.endswith(".weight") and _top(key) in body:
                raise _refusal(name, f"the model has no '{key}'")
        return network
    # timm translates other libraries' names. Loading NaNs shows which tensors a file reaches.
    with torch.random.fork_rng([]):
        marked = load(state | {key: value * torch.nan for key, value in floats.items()})
    reached = {key for key, value in marked.state_dict().items() if value.isnan().any()}
    if missing := [key for key in needed if key not in reached]:
        raise _refusal(
            name, f"it lacks {len(missing)} of {len(needed)} tensors, such as '{missing[0]}'"
        )
    return network


def _top(key: str) -> str:
    return key.partition(".")[0]


def _refusal(name: str, reason: str) -> InputError:
    return InputError(
        f"the weights file does not fit the timm model '{name}': {reason.rstrip('.')}. "
        "Set `weights` to a file of this model's weights, as floats, under timm's names."
    )
