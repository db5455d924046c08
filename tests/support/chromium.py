"""A phone-sized page in the Chromium that is on the PATH."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright


@asynccontextmanager
async def phone(width=390, height=780, scale=1, font=16, **options):
    """Yields a Playwright page. `font` is the browser's default text size, and `options` go to its context."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        text_size = f"--blink-settings=defaultFontSize={font}"
        browser = await playwright.chromium.launch(executable_path=chromium, args=[text_size])
        viewport = {"width": width, "height": height}
        page = await (await browser.new_context(viewport=viewport, device_scale_factor=scale, **options)).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
    assert not errors
