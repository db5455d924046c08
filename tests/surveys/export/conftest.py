import pytest


@pytest.fixture
def three_articles(sample_study):
    """The ids of the three articles that are left in the sample study."""
    texts = sorted((sample_study / "texts").glob("*.txt"))
    for text in texts[3:]:
        text.unlink()
    return [text.stem for text in texts[:3]]
