import cv2
import numpy as np
import pytest

from gaitray.data.generated import typical
from gaitray.occlusion import FAMILIES, hide
from gaitray.occlusion.geometry import box

BLOCKS, PARTS = FAMILIES["block"], FAMILIES["component"]


def mask(occlusion, image):
    return occlusion.masks(image[None])[0]


def slab(left=10, right=50):
    image = np.full((64, 64), 9, np.uint8)  # faint noise all over
    image[7:57, left:right] = 200
    return image


@pytest.fixture(scope="module")
def side_views(real_data):
    paths = sorted(real_data.glob("casia-b-gei/*/*/090.jpg"))
    return np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])


def test_the_eighteen():
    assert " ".join(BLOCKS) == "leftA leftB rightA rightB topA topB topC topD topE"
    assert " ".join(PARTS) == "head shoulder rh lh butt rt lt rc lc"
    for family, members in FAMILIES.items():
        assert {member.family for member in members.values()} == {family}


@pytest.mark.parametrize(
    ("name", "region"),
    {
        "leftA": np.s_[:, :20],
        "leftB": np.s_[:, :30],
        "rightA": np.s_[:, 40:],
        "rightB": np.s_[:, 30:],
        "topA": np.s_[:17],
        "topB": np.s_[17:27],
        "topC": np.s_[27:37],
        "topD": np.s_[37:47],
        "topE": np.s_[47:],
    }.items(),
)
def test_blocks_divide_the_box_and_run_to_the_edges(name, region):
    expected = np.zeros((64, 64), bool)
    expected[region] = True
    assert np.array_equal(mask(BLOCKS[name], slab()), expected)


@pytest.mark.parametrize(("occlusion", "row"), [(BLOCKS["topE"], 52), (PARTS["head"], 10)])
def test_a_hidden_part_that_widens_the_box_leaves_the_mask_alone(occlusion, row):
    wider = slab(28, 36)
    wider[row, 23:38] = 200
    assert np.array_equal(mask(occlusion, wider), mask(occlusion, slab(28, 36)))


@pytest.mark.parametrize("name", PARTS)
def test_parts_follow_the_walker(name):
    walker = typical()
    expected = mask(PARTS[name], walker)
    moved = mask(PARTS[name], np.pad(walker, ((9, 3), (30, 2))))
    assert np.array_equal(moved[9:-3, 30:-2], expected)


def test_the_legs_do_not_move_a_part():
    toes_back = typical()
    toes_back[38:] = toes_back[38:, ::-1]
    toes_back[:12] = toes_back[:12, ::-1]
    assert np.array_equal(mask(PARTS["butt"], toes_back), mask(PARTS["butt"], typical()))


def test_parts_lie_where_their_names_say():
    row, column = {}, {}
    for name, part in PARTS.items():
        row[name], column[name] = np.argwhere(mask(part, typical())).mean(axis=0)
    assert row["head"] < row["shoulder"] < row["rh"] < row["butt"] < row["rt"] < row["rc"]
    assert max(column[name] for name in ("lh", "lt", "lc")) < 30
    assert min(column[name] for name in ("rh", "rt", "rc", "butt")) > 34


@pytest.mark.parametrize("direction", [1, -1])
def test_head_covers_real_heads_facing_either_way(side_views, direction):
    images = side_views[..., ::direction]
    remains = hide(images, PARTS["head"].masks(images))
    assert images[:, :10].max(axis=(1, 2)).min() > 200
    assert remains[:, :10].max() < 16  # JPEG ringing alone


def test_box_ignores_jpeg_ringing(side_views):
    assert 35 < np.mean([box(image).width for image in side_views]) < 40
    assert side_views.any(axis=1).sum(axis=1).mean() > 45
