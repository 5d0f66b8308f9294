"""Finding timm's models and their pretrained weights."""

from pathlib import Path
from typing import Any

from gaitray.arrays import Weights
from gaitray.errors import InputError, unknown
from gaitray.model import Context, read_pretrained

RESNET18, DENSENET201 = "resnet18.tv_in1k", "densenet201.tv_in1k"
_DEFAULTS = RESNET18, DENSENET201  # spared the seconds that timm takes to import
_FILE = "model.safetensors"


def repository(name: str) -> str | None:
    """Finds where a timm model's weights are published, if anywhere. Refuses an unknown name."""
    if name in _DEFAULTS:
        return f"timm/{name}"
    import timm

    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        raise InputError(unknown("timm model", architecture, timm.list_models()))
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:
        tagged = timm.list_models(f"{architecture}.*", include_tags=True) or [architecture]
        raise InputError(unknown("timm model", f"{architecture}.{tag}", tagged)) from None
    return config.hf_hub_id if config else None


def weights_file(name: str, local: Path | None) -> Path:
    """Returns the user's file, else the copy downloaded earlier, else a download."""
    source = repository(name)
    if local is not None:
        return Path(local)
    if source is None:
        raise InputError(
            f"timm has no pretrained weights for '{name}'. Set `weights` to a safetensors file."
        )
    import huggingface_hub

    stored = huggingface_hub.try_to_load_from_cache(source, _FILE)
    if isinstance(stored, str):
        return Path(stored)
    try:
        return Path(huggingface_hub.hf_hub_download(source, _FILE))
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise InputError(
            f"the pretrained weights of '{name}' are not stored here and could not be downloaded "
            f"({type(error).__name__}). Fetch https://huggingface.co/{source}/resolve/main/{_FILE} "
            "on another machine, and set the backbone's `weights` to that file."
        ) from error


def given(context: Context) -> Weights:
    """Returns the job's pretrained weights: random ones must never stand in."""
    if context.pretrained is None:
        raise ValueError("context.pretrained must hold the contents of pretrained_file()")
    return context.pretrained


def check_model(name: str, size: int, local: Path | None, **options: Any) -> None:
    """Refuses a size, or a user's weights file, that the model cannot take."""
    if local is None and name in _DEFAULTS:  # they take every size that is allowed
        return
    weights = None if local is None else read_pretrained(local)
    try:
        create(name, size, weights, **options)
    except InputError as error:
        raise InputError(f"{local}: {error}" if local else str(error)) from error


def create(name: str, size: int, weights: Weights | None, **options: Any) -> Any:
    """Builds a timm model for this size. timm adapts the weights, and downloads nothing."""
    import timm
    import torch

    from gaitray.classifiers.timm_weights import create_from

    repository(name)
    config = timm.models.get_pretrained_cfg(name)
    if config and config.fixed_input_size:
        options["img_size"] = size
    try:
        if weights is None:
            network = timm.create_model(name, **options).eval()
        else:
            network = create_from(name, weights, options).eval()
        with torch.no_grad():
            network(torch.zeros(1, options.get("in_chans", 3), size, size))
    except (AssertionError, KeyError, RuntimeError, TypeError, ValueError) as error:
        usual = f" It was designed for {config.input_size[-1]}." if config else ""
        advice = "" if weights is None else " Check too that `weights` holds this model's weights."
        raise InputError(
            f"the timm model '{name}' cannot be built for {size} px images "
            f"({str(error).partition(chr(10))[0][:200]}). Set another `size`.{usual}{advice}"
        ) from error
    return network
