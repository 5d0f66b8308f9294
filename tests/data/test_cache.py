import os
from pathlib import Path

import numpy as np
import pytest

from gaitray.data import decoding, load


@pytest.fixture
def reload(folder, write, tmp_path, monkeypatch):
    """Loads a cached folder again, and tells which files had to be decoded."""
    root = folder("a/1.bmp", "a/2.bmp", "b/3.bmp")
    decoded, read = [], decoding.read_walker
    monkeypatch.setattr(
        decoding, "read_walker", lambda p, b: decoded.append(Path(p).stem) or read(p, b)
    )

    def again(**options):
        decoded.clear()
        return load(root, cache=tmp_path / "cache", **options), decoded

    assert again()[1] == ["1", "2", "3"]
    return again


def test_a_second_load_decodes_nothing(reload, geis):
    data, decoded = reload()
    assert np.array_equal(data.images, geis[:3]) and not decoded
    assert reload(size=32)[0].images.shape == (3, 32, 32)


def test_a_changed_file_is_noticed_though_its_size_and_date_are_the_same(
    reload, write, geis, tmp_path
):
    before = (tmp_path / "gei/a/2.bmp").stat()
    os.utime(write("gei/a/2.bmp", geis[9]), ns=(before.st_atime_ns, before.st_mtime_ns))
    data, decoded = reload()
    assert np.array_equal(data.images, geis[[0, 9, 2]]) and decoded == ["2"]


def test_an_unreadable_file_is_listed_every_time(reload, write):
    write("gei/a/0.png", b"junk")
    write("gei/a/2.bmp", write("x.bmp", reload()[0].images[1]).read_bytes())
    assert [reload()[0].left_out["item"].tolist() for _ in range(2)] == [["a/0.png"]] * 2


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:5000] + b"x" + b[5001:]]
)
def test_a_damaged_cache_is_rebuilt(damage, reload, geis, tmp_path):
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    data, decoded = reload()
    assert np.array_equal(data.images, geis[:3]) and len(decoded) == 3
    assert not reload()[1]


def test_a_cache_of_another_format_is_ignored(reload, monkeypatch):
    monkeypatch.setattr(decoding, "FORMAT", decoding.FORMAT + 1)
    assert len(reload()[1]) == 3
