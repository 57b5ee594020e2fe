"""Long work shows that it is going on, and short work is silent."""

import pytest

from bayesfuse import progress


@pytest.mark.filterwarnings("error")
def test_only_the_outermost_long_work_is_shown(capsys, monkeypatch):
    with progress.progress("Short", 1) as advance:
        advance(1)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with progress.progress("Outer", 2), progress.progress("Inner", 2) as advance:
        advance(1)
    shown = capsys.readouterr().err
    assert "Outer: 25%" in shown
    assert "s left" in shown
    assert "Short" not in shown
    assert "Inner" not in shown
