"""A phone-sized page in the Chromium that is on the PATH."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright


@asynccontextmanager
async def phone(width=390, height=780, scale=1):
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
    assert not errors
