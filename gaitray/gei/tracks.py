"""Following each person from frame to frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gaitray.gei.figures import Figure

MAX_FRAMES = 2000  # a longer track is cut, which bounds memory on a treadmill
MAX_PEOPLE = 12
SETTLED = 5  # sightings before a track counts as a person


@dataclass(eq=False)
class Track:
    times: list[int] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    hidden: list[int] = field(default_factory=list)  # when merged with someone else
    speed: float = 0.0

    def add(self, time: int, figure: Figure) -> None:
        if self.times:
            back = max(len(self.times) - 12, 0)
            self.speed = (figure.x - self.figures[back].x) / (time - self.times[back])
        self.times.append(time)
        self.figures.append(figure)

    def miss(self, time: int, figure: Figure) -> float:
        """Measure how far a figure is from where this person should be; within 1 may be them."""
        last = self.figures[-1]
        across = abs(figure.x - last.x - self.speed * (time - self.times[-1]))
        height = max(last.height, figure.height)
        reach = (figure.width + last.width) / 2 + 0.1 * height
        return max(across / reach, abs(figure.y - last.y) / (0.5 * height))

    def idle(self, time: int) -> int:
        return time - max(self.times[-1:] + self.hidden[-1:])


def follow(frames: Iterable[tuple[int, list[Figure]]], patience: float) -> Iterator[Track]:
    """Yield each track as it ends, which is once its person is unseen for `patience` frames."""
    live: list[Track] = []
    for time, figures in frames:
        for track in list(live):
            if track.idle(time) > patience or len(track.times) + len(track.hidden) >= MAX_FRAMES:
                live.remove(track)
                yield track
        claims: list[list[Track]] = [[] for _ in figures]
        for track in live if figures else ():
            miss, nearest = min((track.miss(time, one), i) for i, one in enumerate(figures))
            if miss <= 1:
                claims[nearest].append(track)
        for figure, rivals in zip(figures, claims, strict=True):
            people = _people(rivals, time, patience) if len(rivals) > 1 else rivals
            if len(people) == 1:
                people[0].add(time, figure)
            elif people:
                for track in people:
                    track.hidden.append(time)
            elif len(live) < MAX_PEOPLE:
                live.append(Track([time], [figure]))
    yield from live


def _people(rivals: list[Track], time: int, patience: float) -> list[Track]:
    """Keep those tracks that claim one figure and are not stray parts of the others."""
    main = max(rivals, key=lambda track: len(track.times) * track.figures[-1].area)
    return [main] + [
        track
        for track in rivals
        if track is not main
        and len(track.times) >= SETTLED
        and track.idle(time) <= patience / 4
        and track.figures[-1].height > 0.4 * main.figures[-1].height
        and time - track.times[-1] <= 3 * patience
    ]
