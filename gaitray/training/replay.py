"""A training step as a CUDA graph, which launches all its kernels in one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from gaitray.model import Context
from gaitray.training.adam import Adam
from gaitray.training.device import same_random_numbers
from gaitray.training.learner import Learner

Step = Callable[[Tensor], Tensor]  # from a batch's indices to its loss, having updated the model


def replayed(
    step: Step, learners: Sequence[Learner], batches: list[Tensor], context: Context
) -> Step:
    """Returns the captured step if it trains exactly as `step` does, or else `step`.

    Both are tried on `batches`. The learners and the random numbers are left as they were.
    """
    if any(type(each.optimiser) is not Adam or each.schedule for each in learners):
        return step  # a graph would repeat the first step's learning rate
    groups = [each.network.state_dict() for each in learners]
    groups += [moments for each in learners for moments in each.optimiser.state.values()]
    state = [tensor for group in groups for tensor in group.values()]

    def copies() -> list[Tensor]:
        return [tensor.to("cpu", copy=True) for tensor in state]  # the card may have no room

    def dry_run(candidate: Step) -> list[Tensor]:
        try:
            with same_random_numbers(context.device):
                for batch in batches:
                    candidate(batch)
            return copies()
        finally:
            for tensor, first in zip(state, start, strict=True):
                tensor.copy_(first)

    start = copies()
    expected = dry_run(step)
    try:
        with same_random_numbers(context.device):
            captured = capture(step, batches[0], dry_run)
        # Exactly, since whether a graph fits depends on the job's share of the card.
        if all(map(torch.equal, dry_run(captured), expected)):
            return captured
        reason = "its first steps differ from ordinary ones"
    except RuntimeError as error:  # out of memory too: ordinary steps have just been seen to fit
        reason = str(error).partition("\n")[0]
    context.tell(f"Training step by step, since a CUDA graph cannot be used: {reason}")
    return step


def capture(step: Step, batch: Tensor, dry_run: Callable[[Step], object]) -> Step:
    indices, graph, stream = batch.clone(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    try:
        with torch.cuda.stream(stream):
            # A step that waits for the GPU cannot be captured, and a failed capture can leave CUDA
            # unusable. So the warm-up that this stream needs also looks for waits.
            torch.cuda.set_sync_debug_mode("error")
            try:
                dry_run(step)
            finally:
                torch.cuda.set_sync_debug_mode("default")
            with torch.cuda.graph(graph, stream=stream):
                loss = step(indices)
    finally:
        torch.cuda.synchronize()

    def replay(batch: Tensor) -> Tensor:
        if batch.shape != indices.shape:
            return step(batch)
        indices.copy_(batch)
        graph.replay()
        return loss

    return replay
