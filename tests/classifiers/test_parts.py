import numpy as np

from gaitray.classifiers import BACKBONES


def test_only_the_head_and_the_legs_count():
    image = np.arange(10, 210, 10, dtype=np.uint8).repeat(20).reshape(1, 20, 20)
    kept = BACKBONES["parts"](head=0.1, legs=0.15).rows(image)
    assert kept.reshape(-1, 20)[:, 0].tolist() == [10, 20, 180, 190, 200]
    assert BACKBONES["parts"](gamma=0.5).rows(image)[0, 0] == round(255 * (10 / 255) ** 0.5)


def test_a_sideways_shift_changes_nothing():
    image = np.zeros((1, 20, 20), np.uint8)
    image[0, :, 6:9] = 50, 200, 50
    model = BACKBONES["parts"]()
    assert (model.rows(np.roll(image, 5, axis=2)) == model.rows(image)).all()
