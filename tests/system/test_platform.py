import sys

from tests.helpers import gaitray


def test_windows_gets_one_message():
    code = "import sys; from gaitray.cli import main; sys.platform = 'win32'; main()"
    [line] = gaitray("run", "demo", program=[sys.executable, "-c", code], status=2).splitlines()
    assert "WSL" in line
