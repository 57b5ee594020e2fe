"""Long work shows that it is going on, and short work is silent."""

import time

import pytest
import rich.console

from bayesfuse import progress


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("in_jupyter", [False, True])
def test_only_the_outermost_long_work_is_shown(capsys, monkeypatch, in_jupyter):
    monkeypatch.setattr(rich.console, "_is_jupyter", lambda: in_jupyter)
    with progress.progress("Short"):
        pass
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    shown, deadline = "", time.monotonic() + 30
    with progress.progress("Outer", 4) as advance, progress.progress("Inner"):
        advance(1)
        while "Outer: 25%" not in shown and time.monotonic() < deadline:
            time.sleep(0.05)
            shown += capsys.readouterr().err
    assert "Outer: 25%" in shown
    assert "s left" in shown
    assert "Short" not in shown
    assert "Inner" not in shown
    assert ("\r" in shown) == in_jupyter
