import pytest

from surveys.store.database import open_database
from tests.support.people import Run


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, sample_study):
    return sample_study / "responses.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
async def run(location, sample_study):
    """The sample study, on each database in turn."""
    async with open_database(location) as database:
        yield (run := await Run(database, sample_study).restart())
        await run.close()
