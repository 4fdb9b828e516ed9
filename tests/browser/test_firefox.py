"""The system's Firefox, driven over WebDriver BiDi, from an upload to presenter mode."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    case_menu,
    choose_files,
    drag,
    give_scale,
    loaded_stage,
    open_tab,
    start_case,
    type_into,
)
from tests.server import wait_for
from tests.synthetic import draw_tissue, write_slide
from urolens.cases.records import Case
from urolens.pipeline.arrays import encode_png

DRAWN_SHARE = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, index) => index % 4 === 3 && value).length / (data.length / 4);
}"""


@pytest.fixture(scope="module")
def browser(playwright):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=program)
    yield firefox
    firefox.close()


def test_a_patch_and_a_slide_go_from_upload_to_presenter_mode(page, server, keratin, tmp_path):
    (tmp_path / "patch.png").write_bytes(encode_png(keratin))
    write_slide(tmp_path / "slide.tiff", draw_tissue((1800, 1800), 1.0, stain="IHC"), 1.0)
    start_case(page, server, "Bladder", alias="In Firefox")
    choose_files(page, tmp_path / "patch.png")
    give_scale(page, 0.5)
    page.get_by_role("radio", name="Infiltrative").check()
    expect(page.locator(".ul-cam:visible")).to_have_attribute("data-pattern", "infiltrative")
    type_into(page.get_by_role("textbox", name="Notes"), "Seen in Firefox")
    open_tab(page, "Zoom and measure")
    loaded_stage(page)

    case_menu(page, "Add images")
    choose_files(page, tmp_path / "slide.tiff")
    expect(page.get_by_text("Look here first")).to_be_visible()
    stage = loaded_stage(page)
    button(page, "Exclude").click()
    drag(stage, (0.4, 0.3), (0.6, 0.3), (0.6, 0.5), (0.4, 0.5))
    expect(page.get_by_text("Regions excluded: 1")).to_be_visible()

    case_menu(page, "Present")
    pane = page.locator(".pane.current")
    expect(pane.get_by_role("heading")).to_have_text("In Firefox")
    for canvas in (".tissue canvas", "canvas.layers"):
        assert loaded_stage(pane).locator(canvas).first.evaluate(DRAWN_SHARE) > 0.1
    for _ in range(3):
        page.keyboard.press("PageDown")
    expect(pane).to_contain_text("Image 1")
    expect(loaded_stage(pane).locator(".legend")).to_contain_text(re.compile("evidence"))
    page.keyboard.press("c")
    page.keyboard.type("Cystectomy.")
    page.keyboard.press("Control+Enter")
    expect(pane).to_contain_text("Cystectomy.")
    case = server.store.newest(Case)[0]
    wait_for(lambda: server.store.items(case.id)[0].notes == "Seen in Firefox")
