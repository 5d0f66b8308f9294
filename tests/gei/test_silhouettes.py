import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gaitray.errors import InputError
from gaitray.gei import prepare
from gaitray.gei.cycle import find_cycle, phase_weights
from gaitray.gei.figures import find_figures
from tests.gei import scenes
from tests.gei.scenes import image, in_view, likeness, pose, reasons, rows, write_frames


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    prepare(write_frames(root / "ann", in_view()), root / "out")
    return image(root / "out", rows(root / "out")[0])


def only_gei(source, out, cycle=24, direction="left"):
    prepare(source, out)
    (row,) = rows(out)
    assert (row["cycle_frames"], row["direction"]) == (str(cycle), direction)
    return image(out, row)


def distance(gei, other):
    return np.abs(gei.astype(int) - other).sum() / other.sum()


def test_the_gei_is_the_mean_of_the_silhouettes(clean):
    assert clean.shape == (64, 64)
    assert likeness(clean) > 0.88 > likeness(clean[:, ::-1])


def palette(mask):
    picture = Image.fromarray(mask // 255)
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


ENCODINGS = {
    "1-bit": lambda mask: Image.fromarray(mask > 0),
    "0/1": lambda mask: Image.fromarray(mask // 255),
    "palette": palette,
    "black on white": lambda mask: Image.fromarray(~mask),
    "RGB": lambda mask: Image.fromarray(mask).convert("RGB"),
    "alpha": lambda mask: Image.fromarray(np.dstack([mask | 255] * 3 + [mask])),
    "16-bit": lambda mask: Image.fromarray(mask.astype(np.uint16) * 257),
    "16-bit 0/1": lambda mask: Image.fromarray(mask.astype(np.uint16) // 255),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_encoding_of_a_mask_is_as_clean(source, out, clean, encoding):
    source.mkdir()
    for number, mask in enumerate(in_view()):
        ENCODINGS[encoding](mask).save(source / f"{number}.png")
    assert (only_gei(source, out) == clean).all()


def test_black_on_white_is_as_clean_though_a_shadow_reaches_a_corner(source, out, clean):
    masks = in_view()
    for mask in masks[10:60]:
        mask[-4:, :30] = 255
    assert (only_gei(write_frames(source, [~mask for mask in masks]), out) == clean).all()


def test_jpeg_masks_are_as_clean(source, out, clean):
    source.mkdir()
    for number, mask in enumerate(in_view()):
        Image.fromarray(mask).save(source / f"{number}.jpg", quality=70)
    assert distance(only_gei(source, out), clean) < 0.01


def test_mixed_sizes_are_as_clean(source, out, clean):
    masks = [m.repeat(2, 0).repeat(2, 1) if t % 3 else m for t, m in enumerate(in_view())]
    assert distance(only_gei(write_frames(source, masks), out), clean) < 0.03


def test_frames_go_in_numeric_order(source, out, clean):
    assert (only_gei(write_frames(source, in_view(), "cam2_{}.PNG"), out) == clean).all()


@pytest.mark.parametrize(
    "kept",
    [lambda n: n % 4, lambda n: not 30 < n < 42, lambda n: n % 2],
    ids=["some", "run", "half"],
)
def test_gaps_do_not_shorten_the_cycle(source, out, clean, kept):
    write_frames(source, in_view(), numbers=set(filter(kept, range(200))))
    assert distance(only_gei(source, out), clean) < 0.05


def test_a_walk_to_the_right_is_mirrored(source, out, clean):
    write_frames(source, [mask[:, ::-1] for mask in in_view()])
    assert distance(only_gei(source, out, direction="right"), clean) < 0.005


@pytest.mark.parametrize("direction", ["left", "right"])
def test_frames_cropped_already_face_by_their_shape(source, out, direction):
    flip = -1 if direction == "right" else 1
    write_frames(source, [pose(t / 24, 64)[:, 10:54][:, ::flip] for t in range(60)])
    assert likeness(only_gei(source, out, direction=direction)) > 0.88


def test_a_frontal_walk_has_a_cycle_of_two_steps_and_is_not_mirrored(source, out):
    masks = []
    for t in range(80):
        body, swing = np.zeros((200, 100), np.uint8), np.sin(2 * np.pi * t / 26)
        body[:110, 25:75] = body[60:90, 5:25] = 255  # with a bag on the left
        body[110 : 200 - round(30 * max(swing, 0)), 28:46] = 255
        body[110 : 200 - round(30 * max(-swing, 0)), 54:72] = 255
        zoom = 0.3 + t / 400
        warp = np.array([[zoom, 0, 160 - 50 * zoom], [0, zoom, 60 - 100 * zoom]])
        masks.append(cv2.warpAffine(body, warp, (320, 120), flags=cv2.INTER_NEAREST))
    gei = only_gei(write_frames(source, masks), out, cycle=26, direction="towards")
    assert gei[24, :32].sum() > gei[24, 32:].sum()


def test_speeding_up_is_not_taken_for_lost_frames(source, out):
    masks = [scenes.place(280 - t - t**2 / 40, t / 24) for t in range(78)]
    only_gei(write_frames(source, masks), out)


def test_specks_are_cleaned(source, out, clean):
    masks = in_view()
    for mask in masks:
        head = mask[28].argmax()
        mask[18:21, head : head + 3] = mask[3:9, head : head + 9] = mask[112:116, 5:9] = 255
    assert (only_gei(write_frames(source, masks), out) == clean).all()


def test_a_split_head_stays_on_its_body(source, out, clean):
    masks = in_view()
    for mask in masks:
        mask[37:41] = 0
    gei = only_gei(write_frames(source, masks), out)
    assert distance(gei[:8], clean[:8]) < 0.1 and distance(gei[16:], clean[16:]) < 0.03


def test_blank_cut_and_headless_frames_are_left_out_in_one_line(source, out, clean):
    masks = scenes.crossing()
    masks[50:53] = scenes.blank(3)
    masks[70][:45] = 0
    cut = sum(mask[:, [0, -1]].any() for mask in masks)
    assert distance(only_gei(write_frames(source / "ann", masks).parent, out), clean) < 0.02
    ((item, counts),) = reasons(out).items()
    assert item == "ann, single frames" and "1 badly segmented" in counts
    cut_counted = int(counts.split(" cut by the edge")[0].split()[-1])
    assert cut - 12 <= cut_counted <= cut  # a mere hand or foot counts as no walker


def test_turning_round_and_standing_in_view(source, out, clean):
    there = in_view()
    write_frames(source, there + there[-1:] * 40 + in_view(right=True))
    prepare(source, out)
    assert [(row["direction"], row["cycle_frames"]) for row in rows(out)] == [
        ("left", "24"),
        ("right", "24"),
    ]
    assert max(distance(image(out, row), clean) for row in rows(out)) < 0.03


def test_unusable_folders_and_files_are_listed_and_the_rest_is_done(source, out):
    good = write_frames(source / "ann/good", in_view())
    (good / "010.png").write_bytes((good / "010.png").read_bytes()[:100])
    (good / "preview.png").write_bytes((good / "011.png").read_bytes())
    (source / "ann/empty").mkdir()
    write_frames(source / "ann/short", in_view()[:20])
    write_frames(source / "ann/blank", scenes.blank(30))
    write_frames(source / "ann/still", in_view()[:1] * 60)
    write_frames(write_frames(source / "ann/two", in_view(), "a{}.png"), in_view(), "b{}.png")
    summary = prepare(source, out)
    assert [row["sequence"] for row in rows(out)] == ["good"]
    expected = {
        "ann/good/010.png": "cut short",
        "ann/good/preview.png": "no frame number",
        "ann/empty/": "empty",
        "ann/short, frames 1-20": "less than one whole gait cycle",
        "ann/still, frames 1-60": "less than one whole gait cycle",
        "ann/blank": "no walker",
        "ann/two": "a1.png and b1.png are both frame 1",
    }
    listed = reasons(out)
    assert listed.keys() == expected.keys()
    assert all(words in listed[item] for item, words in expected.items())
    assert sum(summary.left_out.values()) == 7 and "in full view (2)" in str(summary)


@pytest.mark.parametrize("count", [3, 11])
def test_geis_given_as_frames_name_the_command_for_them(source, out, clean, count):
    with pytest.raises(InputError, match="gaitray check"):
        prepare(write_frames(source / "ann", [clean] * count).parent, out)


@given(st.integers(14, 70), st.floats(1.3, 4), st.floats(0, 0.25), st.integers(0, 99))
def test_any_period_is_found_whatever_is_missing(period, cycles, loss, seed):
    rng = np.random.default_rng(seed)
    times = np.flatnonzero(rng.random(round(cycles * period)) >= loss)
    frames = np.array([pose(round((t / period + seed / 100) % 1, 2), 64) for t in times])
    assert abs(find_cycle(times, frames, "across") - period) <= 1


@given(st.integers(16, 40), st.integers(8, 150))
def test_both_halves_of_a_step_weigh_about_the_same(period, count):
    times = np.arange(count)
    weights = phase_weights(times, period)
    assert (weights is None) == (count + 0.5 < period)
    if weights is not None:
        assert weights.sum() == pytest.approx(1)
        assert abs(weights @ np.exp(4j * np.pi * times / period)) < 0.08


def test_phases_seen_less_often_weigh_the_same():
    times = np.array([t for t in range(72) if t < 24 or t % 24 < 12])
    frames = np.where(times % 24 < 12, 200, 0).astype(np.uint8).reshape(-1, 1, 1)
    assert frames.mean() == 150 and abs(phase_weights(times, 24) @ frames.ravel() - 100) < 10


@given(st.integers(0, 999), st.floats(0, 1), st.integers(1, 12))
def test_any_mask_gives_only_figures_within_it(seed, share, grain):
    noise = (np.random.default_rng(seed).random((90 // grain, 120 // grain)) < share) * np.uint8(
        255
    )
    for figure in find_figures(cv2.resize(noise, (120, 90), interpolation=cv2.INTER_NEAREST), 32):
        assert 0 < figure.height <= 1 and abs(figure.x) < 120 / 90 / 2
        assert figure.image.shape == (32, 32)
