"""Moving a network to its device and its weights back, and making its results repeat."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from gaitray.arrays import Weights
from gaitray.model import Context

Network = TypeVar("Network", bound=nn.Module)


def place(network: Network, device: str) -> Network:
    """Moves the network to the device, with channels last."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in filter(_overruns_channels_last, network.modules() if device == "cpu" else ()):
        layer.to(memory_format=torch.contiguous_format)
        layer.register_forward_pre_hook(lambda _, inputs: _channels_first(*inputs))
    return network


def _overruns_channels_last(layer: nn.Module) -> bool:
    """Whether oneDNN's backward pass of this layer writes past its memory, as it does with AVX2."""
    if not isinstance(layer, nn.Conv2d):
        return False
    return layer.kernel_size == (1, 1) and layer.stride != (1, 1) and layer.in_channels < 16


def _channels_first(values: Tensor) -> Tensor:
    return values.clone(memory_format=torch.contiguous_format)  # also of a single channel


def weights_of(network: nn.Module) -> Weights:
    # safetensors writes an array's memory as it lies, so channels-last must be undone.
    return {name: value.cpu().numpy().copy("C") for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def random_state(device: str) -> list[Tensor]:
    return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, _gpus(device))]


def set_random_state(state: list[Tensor], device: str) -> None:
    torch.set_rng_state(state[0])
    for own, gpu in zip(state[1:], _gpus(device), strict=True):
        torch.cuda.set_rng_state(own, gpu)


def same_random_numbers(device: str) -> AbstractContextManager[None]:
    """Puts torch's random number generators back as they were, when the block ends."""
    return torch.random.fork_rng(_gpus(device))


@contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Seeds torch from the job's seed, and makes it repeatable, for the block alone."""
    with same_random_numbers(context.device), repeatable(context.device):
        torch.manual_seed(context.seed)
        yield


@contextmanager
def repeatable(device: str) -> Iterator[None]:
    """Makes a GPU use deterministic kernels, and true float32 instead of TF32, in the block."""
    with ExitStack() as stack:
        if _gpus(device):
            flags = {"benchmark": False, "deterministic": True, "allow_tf32": False}
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, **flags))
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # the others' gradients vary
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
            mode = torch.get_deterministic_debug_mode()
            stack.callback(torch.set_deterministic_debug_mode, mode)
            # An operation with no deterministic kernel only warns, so that its network still runs.
            torch.set_deterministic_debug_mode(mode or "warn")
            # That mode would also fill every new tensor, at the cost of a launch each.
            switch = torch.utils.deterministic, "fill_uninitialized_memory"
            stack.callback(setattr, *switch, getattr(*switch))
            setattr(*switch, False)
        yield


@contextmanager
def noting_nondeterminism(context: Context) -> Iterator[None]:
    """Tells the user of each operation in the block that has no deterministic kernel."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Any, *details: Any) -> None:
            operation, found, _ = str(message).partition(" does not have a deterministic impl")
            if found:
                context.tell(f"This fit may not repeat exactly, since {operation} does not.")
            else:
                show(message, *details)

        warnings.showwarning = note  # type: ignore[assignment]
        yield


def _gpus(device: str) -> list[torch.device]:
    return [torch.device(device)] if torch.device(device).type == "cuda" else []
