"""GEIs of generated walkers, so that a study can run with no download.

The differences between the classes are invented. They say nothing about real people.
"""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gaitray.arrays import Array, Images
from gaitray.data.dataset import Dataset, refuse_too_many
from gaitray.data.walker import MEAN_FRAMES, Body, energy_image, energy_image_and_walk
from gaitray.errors import InputError, unknown
from gaitray.images import Walk, digest
from gaitray.images.walks import mapped

# The occlusion paper's subjects. It has six walks of each, less five.
_COHORT = {
    ("child", "male"): 15,
    ("child", "female"): 12,
    ("adult", "male"): 28,
    ("adult", "female"): 42,
    ("senior", "male"): 15,
    ("senior", "female"): 8,
}
_WALKS = 6
_SUBJECTS_A_LOST_WALK = 24
_YEARS = {"child": range(4, 15), "adult": range(15, 65), "senior": range(65, 86)}
_YOUNGER = {"child": "child", "adult": "child", "senior": "adult"}
_OLDER = {"child": "adult", "adult": "senior", "senior": "senior"}
MAX_SUBJECTS = 100_000


class _Trait(NamedTuple):
    spread: float  # standard deviation between people of one class
    # The rest are in units of `spread`.
    walk: float  # standard deviation between one person's walks
    female: float = 0  # women's mean less men's
    child: float = 0  # less adults'
    senior: float = 0


_TRAITS = {
    "legs": _Trait(0.011, 0.1, female=0.3, child=-1.5),
    "chest": _Trait(0.006, 0.25, female=-0.9, child=0.3, senior=0.5),
    "belly": _Trait(0.008, 0.25, female=-0.9, child=0.6, senior=1.3),
    "hips": _Trait(0.006, 0.25, female=1.1),
    "limbs": _Trait(0.07, 0.2, female=-0.7, child=0.7),
    "hunch": _Trait(0.006, 0.25, female=-0.7, child=-0.6, senior=1.6),
    "lean": _Trait(0.03, 0.35, female=-0.4, child=-0.5, senior=1.3),
    "head_height": _Trait(0.006, 0.15, child=2.5),
    "head_depth": _Trait(0.007, 0.15, female=-0.3, child=2.5),
    "head_forward": _Trait(0.009, 0.4, female=-0.4, senior=1.3),
    "hair": _Trait(0.012, 0.2, female=1.6),
    "stride": _Trait(0.07, 0.4, female=-0.5, child=0.9, senior=-1.5),
    "knee_lift": _Trait(0.07, 0.4, child=0.6, senior=-1.0),
    "arm_swing": _Trait(0.08, 0.4, female=0.4, child=0.7, senior=-0.7),
    "elbow": _Trait(0.1, 0.4, senior=0.5),
}
# With nothing else to tell the classes apart, these are far larger than life.
_HEAD_SHIFTS = {
    "female": {"hair": 0.07},
    "child": {"head_depth": 0.075},
    "senior": {"head_forward": 0.065},
}


def generate(
    size: int = 64,
    *,
    subjects: int = 120,
    differences: Literal["all", "head", "none"] = "all",
    seed: int = 0,
    frames: bool = False,
    cache: Path | None = None,
) -> Dataset:
    """Generate the occlusion paper's cohort, or as many `subjects` in its proportions.

    `differences` is where the classes differ. It changes nothing else: one seed gives the same
    people and walks, so "head" and "none" agree pixel for pixel below the head. `frames` also
    draws each walk's frames, into a temporary file in `cache`, and changes no GEI.
    """
    if not len(_COHORT) <= subjects <= MAX_SUBJECTS:
        raise InputError(f"generated data takes 6 to {MAX_SUBJECTS:,} subjects, not {subjects:,}")
    if differences not in ("all", "head", "none"):
        raise InputError(unknown("differences", differences, ["all", "head", "none"]))
    count = subjects * _WALKS - subjects // _SUBJECTS_A_LOST_WALK
    held = count * MEAN_FRAMES if frames else count
    refuse_too_many("generated data", held, size, "ask for fewer `subjects`")
    rng = np.random.default_rng(seed)
    ages, margins = (np.random.default_rng([seed, stream]) for stream in (1, 2))
    images = np.empty((count, size, size), np.uint8)
    rows: list[tuple[str, ...]] = []

    def draw() -> Iterator[Walk]:
        for index, (body, about) in enumerate(_bodies(subjects, differences, rng, ages)):
            if frames:
                images[index], walk = energy_image_and_walk(body, size, rng, margins)
                yield walk
            else:
                images[index] = energy_image(body, size, rng)
            rows.append((f"{about[0]}/{about[-1]}", digest(images[index]), *about))

    walks = mapped(draw(), cache) if frames else tuple(draw())
    columns = ["sample", "digest", "subject", "gender", "age", "age_years", "sequence"]
    table, left_out = pd.DataFrame(rows, columns=columns), pd.DataFrame(columns=["item", "reason"])
    return Dataset(images, table, left_out, generated=True, walks=walks)


def _bodies(
    subjects: int, differences: str, rng: np.random.Generator, ages: np.random.Generator
) -> Iterator[tuple[Body, tuple[str, ...]]]:
    """Yield each walk's body, with its subject, gender, age, years and sequence."""
    lost = subjects // _SUBJECTS_A_LOST_WALK
    spread, walk_spread = np.array([(t.spread, t.spread * t.walk) for t in _TRAITS.values()]).T
    means = {group: _class_mean(*group, differences) for group in _COHORT}
    for number, (age, gender) in enumerate(rng.permutation(_classes(subjects)).tolist(), 1):
        subject, deviations = f"g{number:0{len(str(subjects))}}", _deviations(rng)
        person = means[age, gender] + spread * deviations
        ageing = (means[_OLDER[age], gender] - means[_YOUNGER[age], gender]) / spread
        about = subject, gender, age, str(_years(age, ageing, deviations, ages))
        for walk in range(1, _WALKS + 1 - (number > subjects - lost)):
            traits = person + walk_spread * _deviations(rng)
            yield Body(**dict(zip(_TRAITS, traits, strict=True))), (*about, f"walk-{walk}")


def typical(size: int = 64) -> Images:
    """Draw one GEI of an average generated adult."""
    return energy_image(Body(), size, np.random.default_rng(0))


def typical_walk(size: int = 64) -> Walk:
    """Draw the walk that `typical` is the GEI of."""
    return energy_image_and_walk(Body(), size, *map(np.random.default_rng, (0, 1)))[1]


def _classes(subjects: int) -> Array:
    """Share the classes out by largest remainder, as [subject, (age, gender)]."""
    sizes = np.array(list(_COHORT.values()))
    counts, remainders = np.divmod(sizes * subjects, sizes.sum())
    counts[np.argsort(-remainders, kind="stable")[: subjects - counts.sum()]] += 1
    return np.repeat(list(_COHORT), counts, axis=0)


def _class_mean(age: str, gender: str, differences: str) -> Array:
    mean = asdict(Body())
    if differences == "all":
        for name, trait in _TRAITS.items():
            by_age = {"child": trait.child, "adult": 0, "senior": trait.senior}[age]
            by_gender = trait.female * (0.5 if gender == "female" else -0.5)
            mean[name] += trait.spread * (by_age + by_gender)
    elif differences == "head":
        for group in (age, gender):
            for name, shift in _HEAD_SHIFTS.get(group, {}).items():
                mean[name] += shift
    return np.array([mean[name] for name in _TRAITS])


def _years(age: str, ageing: Array, deviations: Array, rng: np.random.Generator) -> int:
    """Place a person in their group's years by how far their body lies along `ageing`.

    Where the groups' bodies do not differ, the place is random, and no image tells of it.
    """
    length, years = np.linalg.norm(ageing), _YEARS[age]
    share = NormalDist().cdf(deviations @ ageing / length) if length else rng.random()
    return years[min(int(share * len(years)), len(years) - 1)]


def _deviations(rng: np.random.Generator) -> Array:
    return rng.standard_normal(len(_TRAITS)).clip(-2.5, 2.5)  # no impossible bodies
