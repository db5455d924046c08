"""Browsers and studies for the test_page files. Starting them is most of the cost, so all tests share them."""

from contextlib import AsyncExitStack

import pytest_asyncio

from tests.support.engines import ENGINES
from tests.support.proxy import served_through_proxy
from tests.support.studies import short_study
from tests.support.tab import Tab


@pytest_asyncio.fixture(scope="session", loop_scope="session", params=ENGINES)
async def driver(request, tmp_path_factory):
    async with ENGINES[request.param](tmp_path_factory.mktemp(request.param)) as driver:
        yield driver


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def site_for(tmp_path_factory):
    """Returns the `Proxy` of a study with these arguments of `short_study`, which is started on first use."""
    sites = {}

    async def site_for(design, sentences, language="en", debounce=0, count=1, title="A story"):
        key = design, tuple(sentences), language, debounce, count, title
        if key not in sites:
            study = short_study(tmp_path_factory.mktemp("site") / "study", design, sentences, language, count, title)
            sites[key] = await running.enter_async_context(served_through_proxy(study, HARE_DEBOUNCE=debounce))
        sites[key].reset()
        return sites[key]

    async with AsyncExitStack() as running:
        yield site_for


@pytest_asyncio.fixture(loop_scope="session")
async def visit(driver):
    """Returns the `Tab` of a new visitor to a site, on a small phone. The page's script must end without an error."""

    async def visit(site, path="", script_prefix=""):
        tab = Tab(driver, site)
        await tab.open("help")
        await driver.send("DeleteAllCookies")
        await tab.value("localStorage.clear(), sessionStorage.clear()")
        await tab.resize(320, 568)
        site.script_prefix = script_prefix
        await tab.open(path)
        return tab

    yield visit
    await driver.send("ReleaseActions")
    assert not await driver.run("return window.errors")
