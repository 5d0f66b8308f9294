"""Tries a worker's GPU before any job is trusted to it."""

from typing import Literal, NamedTuple


class GpuCheck(NamedTuple):
    """`unsupported` holds for all of a node's cards; `busy` and `faulty` for this one."""

    state: Literal["working", "unsupported", "busy", "faulty"]
    reason: str = ""


def check_gpu(share: float = 1.0) -> GpuCheck:
    """Runs a kernel on the visible card, and limits this process to its share of the memory."""
    import torch

    if not torch.cuda.is_available():
        return GpuCheck("unsupported", f"PyTorch {torch.__version__} finds no CUDA device")
    try:
        ones = torch.ones(64, 64, device="cuda")
        if (ones @ ones).sum().item() != 64**3:
            return GpuCheck("faulty", "it multiplies matrices wrongly")
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        if "busy or unavailable" in reason:  # in exclusive mode a card admits one process
            return GpuCheck("busy", reason)
        return GpuCheck("unsupported" if "no kernel image" in reason else "faulty", reason)
    # A greedy job then runs out of memory itself, and not its neighbours on the card.
    torch.cuda.set_per_process_memory_fraction(1.0 if share == 1 else 0.9 * share)
    return GpuCheck("working")
