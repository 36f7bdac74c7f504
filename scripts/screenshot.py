"""Picture the top of a report in headless Chromium: python scripts/screenshot.py REPORT PNG"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from playwright.sync_api import Page, sync_playwright

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
_OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")


@contextmanager
def browser_page(width: int, height: int, scale: float = 1) -> Iterator[Page]:
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in _OFFLINE]
        with playwright.chromium.launch(executable_path=BROWSER, args=flags) as browser:
            yield browser.new_page(
                viewport={"width": width, "height": height}, device_scale_factor=scale
            )


def main(report: Path, png: Path, width: int = 1160, height: int = 0, scale: float = 1.5) -> None:
    """With no height, the picture ends below the second part's first row."""
    if not BROWSER:
        raise SystemExit("Error: no chromium on the PATH")
    with browser_page(width, 800, scale) as page:
        page.goto(report.resolve().as_uri())
        last = page.locator("#errors .card, #errors .gap").first.bounding_box()
        assert last is not None
        bottom = height or last["y"] + last["height"] + 14
        page.screenshot(
            path=png, full_page=True, clip={"x": 0, "y": 0, "width": width, "height": bottom}
        )


if __name__ == "__main__":
    typer.run(main)
