import cv2
import pytest

from gaitray.data.generated import generate


@pytest.fixture(scope="session")
def geis():
    """Six generated walks of each of eight subjects, all facing left."""
    images = generate(subjects=8).images
    images.flags.writeable = False
    return images


@pytest.fixture
def write(tmp_path):
    """Saves an image, text or bytes under the test's folder."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = content.encode()
        elif not isinstance(content, bytes):
            content = cv2.imencode(path.suffix.lower(), content)[1].tobytes()
        path.write_bytes(content)
        return path

    return save


@pytest.fixture
def folder(tmp_path, write, geis):
    """Makes `gei/` with a distinct GEI under each name."""

    def make(*names):
        for name, image in zip(names, geis, strict=False):
            write(f"gei/{name}", image)
        return tmp_path / "gei"

    return make
