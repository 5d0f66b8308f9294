import io
import os
import struct
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from gaitray.errors import InputError
from gaitray.images import digest, facing, list_names, read_grey, resize, write_png


def saved(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def with_palette(indices, palette):
    image = Image.fromarray(indices)
    image.putpalette(palette)
    return saved(image)


def rgba(grey, alpha):
    return np.dstack([np.broadcast_to(np.uint8(grey), alpha.shape)] * 3 + [alpha])


ANY_SHADES = {
    "rgb": lambda x: np.dstack([x] * 3),
    "opaque": lambda x: rgba(x, np.full_like(x, 255)),
    "white with alpha": lambda x: rgba(255, x),
    "black with alpha": lambda x: rgba(0, x),
    "cut out": lambda x: rgba(np.where(x, x, 99), (x > 0) * np.uint8(255)),
    "grey and alpha": lambda x: saved(Image.fromarray(np.dstack([x, x]))),
    "16-bit": lambda x: x * np.uint16(257),
    "low 16-bit": lambda x: x.astype(np.uint16),
    "low 16-bit, opaque": lambda x: rgba(x, np.full(x.shape, 65535, np.uint16)),
    "reversed palette": lambda x: with_palette(255 - x, np.arange(256)[::-1].repeat(3).tolist()),
    "float": lambda x: saved(Image.fromarray(x / np.float32(255)), "TIFF"),
    "bmp": lambda x: saved(Image.fromarray(x), "BMP"),
}
MASKS = ANY_SHADES | {
    "1-bit": lambda x: saved(Image.fromarray(x > 0)),
    "0/1": lambda x: x // 255,
    "16-bit 0/1": lambda x: (x // 255).astype(np.uint16),
    "dark red": lambda x: with_palette(x // 255, [0, 0, 0, 128, 0, 0]),
}


@pytest.mark.parametrize("encoding", ANY_SHADES)
def test_a_gei_keeps_every_shade(encoding, geis, write):
    assert np.array_equal(read_grey(write("a.png", ANY_SHADES[encoding](geis[0]))), geis[0])


@pytest.mark.parametrize("encoding", MASKS)
def test_a_mask_reads_as_0_and_255(encoding, geis, write):
    mask = (geis[0] > 127) * np.uint8(255)
    read = read_grey(write("a.png", MASKS[encoding](mask)))
    assert read.dtype == np.uint8 and np.array_equal(read, mask)


def test_a_dim_gei_is_not_binarised(geis, write):
    assert np.array_equal(read_grey(write("a.png", geis[0] // 4)), geis[0] // 4)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_truncated_image_is_refused(kind, share, geis, write):
    data = saved(Image.fromarray(geis[0]), kind)
    with pytest.raises(InputError, match=r"cut\.png: is cut short"):
        read_grey(write("cut.png", data[: int(len(data) * share)]))


@pytest.mark.parametrize(
    ("kind", "before", "skip", "form"),
    [("PNG", b"IHDR", 4, ">II"), ("JPEG", b"\xff\xc0", 5, ">HH"), ("BMP", b"BM", 18, "<II")],
)
def test_a_huge_image_is_refused_from_its_header(kind, before, skip, form, geis, write):
    data = bytearray(saved(Image.fromarray(geis[0]), kind))
    struct.pack_into(form, data, data.index(before) + skip, 30_000, 30_000)
    with pytest.raises(InputError, match="limit of 40,000,000 pixels"):
        read_grey(write("huge.png", bytes(data)))


def test_a_progressive_jpeg_reads_as_opencv_reads_it(geis, write):
    path = write("a.jpg", saved(Image.fromarray(geis[0]), "JPEG", progressive=True))
    assert np.array_equal(read_grey(path), cv2.imread(path, cv2.IMREAD_GRAYSCALE))


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_what_is_written_is_read(tmp_path_factory, image):
    image[0, 0] = 255
    path = tmp_path_factory.getbasetemp() / "歩 行" / "é.png"
    write_png(path, image)
    assert np.array_equal(read_grey(path), image)


def test_a_digest_follows_pixels_and_shape(geis):
    changed = geis[0].copy()
    changed[0, 0] += 1
    assert digest(np.asfortranarray(geis[0])) == digest(geis[0])
    assert len({digest(geis[0]), digest(changed), digest(geis[0].reshape(32, 128))}) == 3


def test_resizing_averages_when_shrinking_and_interpolates_when_growing(geis):
    assert resize(geis, 64) is geis
    assert np.abs(resize(geis, 16) - geis.reshape(-1, 16, 4, 16, 4).mean((2, 4))).max() <= 0.5
    assert resize(np.uint8([[[0, 100], [0, 100]]]), 4)[0, 0].tolist() == [0, 25, 75, 100]


def test_files_come_in_numeric_order_without_clutter_or_loops(tmp_path, write):
    for name in ("a/10.png", "a/2.PNG", "a/._2.png", "a/Thumbs.db", "__MACOSX/2.png", "a/b.txt"):
        write(name, b"")
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "a/self").symlink_to(tmp_path / "a/self")
    assert list_names(tmp_path) == ["a/2.PNG", "a/10.png", "a/b.txt", "a/self"]


@pytest.mark.skipif(sys.platform != "linux", reason="others cannot hold such a name")
def test_a_name_in_another_encoding_is_refused(tmp_path, write):
    write("a.png", b"")
    write(os.fsdecode(b"b\xb2.png"), b"")
    with pytest.raises(InputError, match=r"'b.*png' is not UTF-8"):
        list_names(tmp_path)


@given(st.integers(0, 47), st.integers(0, 30), st.integers(0, 30))
def test_facing_is_negated_by_a_mirror_and_ignores_margins(geis, index, top, left):
    gei = geis[index]
    assert facing(gei) < -0.02
    assert facing(np.pad(gei, ((top, 0), (left, 0)))[:, ::-1]) == pytest.approx(-facing(gei))


def test_facing_is_0_when_nothing_tells(geis):
    assert facing(np.maximum(geis[0], geis[0, :, ::-1])) == pytest.approx(0)
    assert facing(np.zeros((64, 64), np.uint8)) == 0
