import pytest

from tests.load.conftest import empty_warehouse, shop  # noqa: F401
from tests.sources.support import read


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="sales.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return saved


@pytest.fixture
def read_text(saved):
    return lambda text, name="sales.csv", **options: read(saved(text, name), **options)
