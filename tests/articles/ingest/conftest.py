import pytest

from articles.ingest.sources import read_sources


@pytest.fixture
def take(tmp_path):
    return lambda *sources, timeout=20: read_sources(list(map(str, sources)), tmp_path / "study", "en", timeout)
