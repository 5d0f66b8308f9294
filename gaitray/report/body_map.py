"""The change in the score that hiding each region makes, painted on a generated walker."""

from typing import Any

import numpy as np

from gaitray.analysis import Analysis, Test
from gaitray.analysis.grid import SLIDING, distinct
from gaitray.arrays import Array
from gaitray.report.content import Figure
from gaitray.report.figures import wrapped
from gaitray.report.units import unit_of
from gaitray.report.wording import only_leaders
from gaitray.results.record import Record, Region

_PIXELS = 320  # the height of a panel
_PANEL_INCHES = 2.3
_PANELS_A_ROW = 6
_OVERLAP = 0.1  # regions that share more than this of the smaller go to different panels
_TINTS = ["#f0703c", "#eeece6", "#5aa9e0"]  # loss, no change, gain; light enough to write on
_LEAST_SCALE = 0.1  # of an accuracy, or of a constant's error; keeps mere noise pale


def body_map(study: Analysis, title: str, losses: list[Test]) -> Figure:
    record = study.record
    changes = {(t.cell.backbone, t.cell.occlusion): t for t in losses}
    regions = {name: record.regions[name] for _, name in changes}
    every = _layers(regions)
    layers = every[:_PANELS_A_ROW]
    panels = [(name, layer) for name in distinct(b for b, _ in changes) for layer in layers]
    columns = min(len(panels), _PANELS_A_ROW // len(layers) * len(layers))
    rows = -(-len(panels) // columns)
    walker, masks = _enlarged(record, regions)
    height, width = walker.shape
    step = height + 30, width + 24
    unit, better = unit_of(study, losses[0].cell), study.task(losses[0].cell).better
    least = _LEAST_SCALE * study.arms[losses[0].cell].design.scale
    scale = unit.factor * max(least, *(abs(t.estimate or 0) for t in losses))

    def draw(canvas: Any) -> None:
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import LinearSegmentedColormap, Normalize

        # One picture for all panels: an axes each would take several times as long.
        axes = canvas.add_subplot(frameon=False, xticks=[], yticks=[])
        shade = np.zeros((rows * step[0], columns * step[1]))
        paint = np.full(shade.shape, np.nan)
        for number, (backbone, layer) in enumerate(panels):
            top, left = number // columns * step[0] + 30, number % columns * step[1]
            place = np.s_[top : top + height, left : left + width]
            found = {name: changes[backbone, name] for name in layer if (backbone, name) in changes}
            shade[place] = walker
            axes.text(left + width / 2, top - 6, wrapped(backbone, 22), ha="center")
            if regions[layer[0]].family == SLIDING:
                paint[place] = unit.factor * _mean_change(found, masks)
                continue
            for name, test in found.items():
                mask = masks[name]
                inner = mask & np.roll(mask, 2, axis=0) & np.roll(mask, 2, axis=1)
                paint[place][inner] = unit.factor * (test.estimate or 0)
                if mask.any():
                    y, x = np.argwhere(mask).mean(axis=0)
                    label = f"{wrapped(name, 14)}\n{unit.signed(test.estimate or 0)}"
                    label += "*" * bool(test.holds)
                    axes.text(left + x, top + y, label, ha="center", va="center", fontsize=6.5)
        tints = LinearSegmentedColormap.from_list("change", _TINTS[::better]).with_extremes(
            bad="white"
        )
        colours = ScalarMappable(Normalize(-scale, scale), tints)
        picture = colours.to_rgba(paint, bytes=True)  # with alpha, matplotlib resamples it faster
        picture[..., :3] = picture[..., :3] * (1 - 0.25 * shade[..., None])
        axes.imshow(picture, interpolation="none")
        label = unit.label(f"change in {unit.quantity} when hidden")
        canvas.colorbar(colours, ax=axes, label=label, shrink=min(1.6 / rows, 0.8), fraction=0.05)

    inches = max(columns * _PANEL_INCHES * step[1] / step[0] + 0.9, 4), rows * _PANEL_INCHES + 0.5
    note = "The walker is generated. A star marks a significant change, after Holm's correction."
    if any(region.family == SLIDING for region in regions.values()):
        note += " An unlabelled panel gives each pixel the mean of the sliding patches over it."
    if left_out := sum(map(len, every[len(layers) :])):
        note += f" For lack of room, {left_out} regions that overlap these are not drawn."
    return Figure(title, inches, draw, note + only_leaders(study))


def _layers(regions: dict[str, Region]) -> list[list[str]]:
    """Groups one family's regions that fit in one picture."""
    pixels = {name: set(region.pixels) for name, region in regions.items()}

    def fit(name: str, other: str) -> bool:
        shared = len(pixels[name] & pixels[other])
        apart = shared <= _OVERLAP * min(len(pixels[name]), len(pixels[other]))
        family = regions[name].family
        return family == regions[other].family and (apart or family == SLIDING)

    layers: list[list[str]] = []
    for name in regions:
        home = next((layer for layer in layers if all(fit(name, other) for other in layer)), None)
        if home is None:
            layers.append([name])
        else:
            home.append(name)
    return layers


def _enlarged(record: Record, regions: dict[str, Region]) -> tuple[Array, dict[str, Array]]:
    """Returns the walker from 0 to 1, and each region's mask, without the empty sides."""
    walker = np.array(record.figure) / 255
    masks = {
        name: np.isin(np.arange(walker.size), region.pixels).reshape(walker.shape)
        for name, region in regions.items()
    }
    left, right = np.flatnonzero(walker.any(axis=0))[[0, -1]]
    zoom = len(walker) / _PIXELS
    index = np.ix_(
        (np.arange(_PIXELS) * zoom).astype(int),
        left + (np.arange(int((right + 1 - left) / zoom)) * zoom).astype(int),
    )
    return walker[index], {name: mask[index] for name, mask in masks.items()}


def _mean_change(found: dict[str, Test], masks: dict[str, Array]) -> Array:
    total = sum((test.estimate or 0) * masks[name] for name, test in found.items())
    with np.errstate(invalid="ignore"):
        return np.divide(total, sum(masks[name] for name in found))
