import pytest

from deepcode_builtin.transport import retries


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY_SECONDS", 0)
