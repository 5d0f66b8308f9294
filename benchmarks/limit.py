"""The time that a model's arithmetic would take at this machine's matrix rate."""

import multiprocessing
import os
import timeit
from functools import cache

import plain
import torch
from torch.utils.flop_counter import FlopCounterMode

from gaitray.jobs.process import prepare_process
from gaitray.training.precision import has_bf16

SIDE = 2048


@cache
def matrix_rate():
    """Operations a second with every core busy, by the quickest library and precision."""
    with multiprocessing.get_context("spawn").Pool() as pool:
        return sum(pool.map(_rate_of_one_core, range(os.cpu_count()), chunksize=1))


def _rate_of_one_core(_):
    prepare_process()
    matrix = torch.randn(SIDE, SIDE)
    forms = [matrix, matrix.numpy(), *([matrix.bfloat16()] if has_bf16("cpu") else [])]
    seconds = min(min(timeit.repeat(lambda m=m: m @ m, number=1, repeat=8)) for m in forms)
    return 2 * SIDE**3 / seconds


def operations(name, size, trained, scored):
    """In the products of the plain model, to train on and to score so many images."""
    pixels = torch.empty(2, 1, size, size, device="meta")
    if name == "gan":
        (model, step), targets = plain.generator_and_step(5, size, "meta"), pixels
    else:
        model, step = plain.classifier_and_step(name, pixels.new_ones(2), size)
        targets = pixels.new_zeros(2, dtype=torch.long)
    with FlopCounterMode(display=False) as training:
        step(pixels, targets)
    with FlopCounterMode(display=False) as scoring:
        model(pixels)
    return (trained * training.get_total_flops() + scored * scoring.get_total_flops()) / len(pixels)
