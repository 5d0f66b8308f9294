"""From one person's track to a GEI for each pass."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaitray.arrays import Array, Images
from gaitray.gei.cycle import Course, find_cycle, phase_weights
from gaitray.gei.tracks import Track
from gaitray.images import Walk, facing
from gaitray.images.walks import USUAL_CYCLE, even_weights

MIN_FRAMES = 8  # anything briefer is a flicker, not a pass
TURN = 0.5  # body heights walked back before it counts as turning round


@dataclass(eq=False)
class Pass:
    first: int
    last: int
    height: float
    prominence: float  # area times duration
    flaws: Counter[str]  # the frames left out, by reason
    times: Array  # of the good frames
    walk: Walk | None = None  # facing left; this and `gei` are None with too few good frames
    gei: Images | None = None
    cycle: float = 0.0  # 0 without a whole one
    direction: str = ""
    by_shape: bool = False  # the direction is a first guess, which `turn_alike` settles
    receding: bool = False
    course: Course = "across"

    def overlaps(self, other: "Pass") -> bool:
        """Tell whether two passes share more time than the glimpses at either end."""
        shared = min(self.last, other.last) - max(self.first, other.first)
        return shared > 0.1 * min(self.last - self.first, other.last - other.first)


def split_passes(track: Track) -> Iterator[Pass]:
    if len(track.times) < MIN_FRAMES:
        return
    times = np.array(track.times)
    x, height, area, cut = np.array([(f.x, f.height, f.area, f.cut) for f in track.figures]).T
    whole = cut == 0
    basis = whole if whole.any() else ~whole
    usual_height, usual_area = _running_median(times, np.stack([height, area]), basis)
    sound = (np.abs(height / usual_height - 1) < 0.1) & (np.abs(area / usual_area - 1) < 0.45)
    # Where the walker is on the ground, in body heights: across the view, and roughly along it.
    place = x / usual_height - 2j * np.log(usual_height)
    hidden = np.array(track.hidden)
    for start, stop in pairwise([0, *_turns(place), len(times)]):
        if stop - start < MIN_FRAMES:
            continue
        span = np.arange(start, stop)
        moving = _moving(times[span], place[span])
        good = span[whole[span] & sound[span] & moving]
        first, last = int(times[start]), int(times[stop - 1])
        flaws = {
            "cut by the edge": (~whole[span]).sum(),
            "badly segmented": (whole & ~sound)[span].sum(),
            "standing": ((whole & sound)[span] & ~moving).sum(),
            "overlapping someone": ((hidden > first) & (hidden < last)).sum(),
        }
        found = Pass(
            first,
            last,
            height=float(usual_height[span].mean()),
            prominence=float(area[span].sum()),
            flaws=+Counter({reason: int(count) for reason, count in flaws.items()}),
            times=times[good],
        )
        if len(good) >= MIN_FRAMES:
            _average(found, np.array([track.figures[i].image for i in good]), place[good], x[good])
        yield found


def _running_median(times: Array, values: Array, known: Array) -> list[Array]:
    """Take the running median of each row, over its known values."""
    reach = 10
    padded = np.pad(values[:, known], ((0, 0), (reach, reach)), "reflect")
    medians = np.sort(sliding_window_view(padded, 2 * reach + 1, axis=1))[..., reach]
    return [np.interp(times, times[known], row) for row in medians]


def _turns(place: Array) -> list[int]:
    turns: list[int] = []
    start = 0
    while True:
        distance = np.abs(place[start:] - place[start])
        farthest = np.maximum.accumulate(distance)
        back = np.flatnonzero((farthest - distance > TURN) & (farthest > 2 * TURN))
        if len(back) == 0:
            return turns
        start += int(distance[: back[0]].argmax())
        turns.append(start)


def _course(place: Array) -> Course:
    travel = place[-1] - place[0]
    if abs(travel) < TURN / 2:
        return "on the spot"
    return "across" if abs(travel.real) > abs(travel.imag) else "along"


def _moving(times: Array, place: Array) -> Array:
    """Tell in which frames someone who crosses the view has not stopped."""
    if _course(place) != "across":
        return np.ones(len(times), bool)
    index = np.arange(len(times))
    before, after = np.maximum(index - 3, 0), np.minimum(index + 3, len(times) - 1)
    speed = np.abs(place[after] - place[before]) / (times[after] - times[before])
    return speed > 0.3 * (speed @ speed) / speed.sum()  # a mean that long waits do not lower


def _restore_gaps(times: Array, x: Array) -> Array:
    """Add to the times any frames lost without trace, where steady motion shows them as jumps."""
    gaps = np.diff(times)
    speeds = np.diff(x) / gaps * np.sign(x[-1] - x[0])
    # Against the speed nearby, which perspective changes: first of all moves, then the usual ones.
    usual = np.ones(len(gaps), bool)
    for _ in range(2):
        totals, counts = (np.convolve(v, np.ones(21))[10:-10] for v in (speeds * usual, usual))
        if totals.min() <= 0:
            return times
        steps = speeds * counts / totals
        usual = steps < 1.45
    jitter = steps[usual].std()
    if jitter > 0.33:
        return times
    # A jump next to a short move is a wobble, or a frame shown twice.
    beside = np.minimum(np.append(steps[1:], 1), np.append(1, steps[:-1]))
    jumps = (gaps == 1) & (steps > 1 + max(0.65, 2.5 * jitter)) & (beside > 0.5)
    gaps[jumps] = np.rint(steps[jumps])
    return times[0] + np.append(0, gaps.cumsum())


def _average(found: Pass, frames: Images, place: Array, x: Array) -> None:
    found.course = _course(place)
    times = _restore_gaps(found.times, x) if found.course == "across" else found.times
    cycle = find_cycle(times, frames, found.course)
    if cycle is None or (weights := phase_weights(times, cycle)) is None:
        cycle, weights = 0.0, even_weights(len(times))
    walk = Walk(frames, times - times[0], weights, cycle)
    gei = walk.mean()
    stride = (place[-1] - place[0]) * (cycle or USUAL_CYCLE) / (times[-1] - times[0])
    found.cycle, found.receding = cycle, bool(stride.imag > 0)
    by_motion = _direction_by_motion(stride)
    found.direction, found.by_shape = by_motion or direction_by_shape(gei), not by_motion
    if found.direction == "right":
        gei, walk = gei[:, ::-1], walk.mirrored()
    found.gei, found.walk = gei, walk


def _direction_by_motion(stride: complex) -> str | None:
    if abs(stride.real) > 0.15:
        return "right" if stride.real > 0 else "left"
    if abs(stride.imag) > 0.1:
        return "away" if stride.imag > 0 else "towards"
    return None  # on a treadmill, or in frames cropped already


def direction_by_shape(gei: Images) -> str:
    """Guess the direction from one GEI alone, which is unreliable in oblique views."""
    lead = facing(gei)
    return "unclear" if abs(lead) < 0.005 else "right" if lead > 0 else "left"
