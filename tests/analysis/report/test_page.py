"""The page in a browser: on a phone, and printed."""

import re

import pytest

from analysis.report.page import write_report
from analysis.report.sections import sections
from tests.support.chromium import phone
from tests.support.programs import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["sample", "full"])
def written(request, tmp_path_factory):
    results = request.getfixturevalue(request.param)
    return results, write_report(results, tmp_path_factory.mktemp("report"))


async def test_on_a_phone_every_column_is_in_view_and_figure_4_can_be_read(written):
    async with phone(width=390) as page:
        await page.goto(written[1].as_uri())
        scale = await page.locator("img").first.evaluate("image => image.width / image.naturalWidth")
        assert 6.5 / 72 * 300 * scale > 10, "the height in pixels of the smallest label"
        cells = page.locator("td:not(details td), th:not(details th), img")
        tables = page.locator(".scroll:not(details *)")
        for width in 390, 360:
            await page.set_viewport_size({"width": width, "height": 800})
            assert (
                await cells.evaluate_all("all => Math.max(...all.map(e => e.getBoundingClientRect().right))") <= width
            )
            assert await tables.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
            assert await page.evaluate("document.documentElement.scrollWidth") == width


async def test_in_print_every_table_is_whole_and_each_figure_is_under_its_heading(written, tmp_path):
    results, path = written
    async with phone(width=1200) as page:
        await page.goto(path.as_uri())
        await page.pdf(path=tmp_path / "report.pdf", format="A4")
    pages = run("pdftotext", "-layout", tmp_path / "report.pdf", "-").split("\f")
    lines = [" ".join(line.split()) for page in pages for line in page.splitlines()]
    for section in sections(results):
        for table in section.tables:
            for row in table.rows:
                numbers = " ".join(cell for cell, numeric in zip(row, table.numeric, strict=True) if numeric)
                assert any(numbers in line for line in lines), (table.name, row)
        for name in list(section.figures)[-1:]:
            (page,) = (page for page in pages if re.search(rf"\b{name}\.pdf", page))
            assert re.search(rf"(?ms)^ *{section.heading}$.*\b{name}\.pdf", page), name
