"""A training step as a CUDA graph, which launches all its kernels in one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from gaitray.model import Context
from gaitray.training.adam import Adam
from gaitray.training.device import same_random_numbers
from gaitray.training.learner import Learner

Step = Callable[[Tensor], Tensor]  # from a batch's indices to its loss, having updated the model

_TOLERANCE = 0.01  # of the distance that a tensor moves; a GPU's sums may come in any order


def replayed(
    step: Step, learners: Sequence[Learner], batches: list[Tensor], context: Context
) -> Step:
    """Returns the captured step if it trains as `step` does on these batches, or else `step`.

    Either way the learners and the random numbers are left as they were.
    """
    if any(type(each.optimiser) is not Adam or each.schedule for each in learners):
        return step  # a graph would repeat the first step's learning rate
    groups = [each.network.state_dict() for each in learners]
    groups += [moments for each in learners for moments in each.optimiser.state.values()]
    state = [tensor for group in groups for tensor in group.values()]
    start = [tensor.clone() for tensor in state]

    def dry_run(candidate: Step) -> list[Tensor]:
        try:
            with same_random_numbers(context.device):
                for batch in batches:
                    candidate(batch)
            return [tensor.double() - first for tensor, first in zip(state, start, strict=True)]
        finally:
            for tensor, first in zip(state, start, strict=True):
                tensor.copy_(first)

    def agrees(candidate: Step) -> bool:
        pairs = zip(dry_run(candidate), expected, strict=True)
        return all((move - due).norm() <= _TOLERANCE * due.norm() for move, due in pairs)

    expected = dry_run(step)
    try:
        with same_random_numbers(context.device):
            captured = capture(step, batches[0], dry_run)
        if agrees(captured):
            return captured
        reason = "its first steps differ from ordinary ones"
    except torch.OutOfMemoryError:
        raise  # the job is tried again with more of the card
    except RuntimeError as error:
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
