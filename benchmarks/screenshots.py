"""Make the pictures of the docs: `python -m benchmarks.screenshots`.

They show only samples that install with the product.
"""

import re
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, expect

from benchmarks.browser import open_page
from tests.browser.steps import click_at, settle
from tests.server import Server

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
GLAND_NUCLEUS = """({ _fullData, layout }) => {
  const { x, y } = _fullData.at(-1);
  const spot = layout.xaxis.range[1] * 0.58; // A gland lies here.
  const distances = x.map((_, index) => Math.hypot(x[index] - spot, y[index] - spot));
  return distances.indexOf(Math.min(...distances));
}"""


def main() -> None:
    with TemporaryDirectory() as scratch, Server(Path(scratch)) as server, open_page() as page:
        page.goto(server.url)
        _save(page, "home", ".ul-footer")

        page.get_by_role("button", name="Small, separate glands").click()
        page.locator(".ul-gland").first.wait_for()
        click_at(page.locator(".ul-picture"), 0.58, 0.58)
        # The README's picture must show a right answer.
        expect(page.locator(".ul-headline")).to_have_text(re.compile("likely.*: pattern 3$"))
        _save(page, "result", ".ul-chosen")

        page.get_by_role("tab", name="Nuclei graph").click()
        nuclei = page.locator(".ul-plot .scatterlayer .trace").last.locator(".point")
        nuclei.first.wait_for()
        nuclei.nth(page.locator(".ul-plot").evaluate(GLAND_NUCLEUS)).click(force=True)
        _save(page, "trees", "[class*=st-key-cluster-measures]")

        page.get_by_role("link", name="Performance").click()
        _save(page, "performance", ".st-key-calls")


def _save(page: Page, name: str, awaited: str) -> None:
    page.locator(awaited).first.wait_for(state="attached")
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    settle(page)
    Image.open(BytesIO(page.screenshot())).convert("RGB").save(
        IMAGES / f"{name}.png", optimize=True
    )


if __name__ == "__main__":
    main()
