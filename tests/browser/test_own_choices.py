"""A lab's own model, a corrected scale and a removed image."""

import shutil

from playwright.sync_api import expect

from tests.browser.steps import choose_files, give_scale, select, settle, start_case
from tests.server import Server, wait_for
from urolens.cases.records import Item
from urolens.catalogue import open_model
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.models import CARD_FILE


def test_a_labs_model_is_used_and_its_result_can_be_rescaled_and_removed(page, tmp_path, keratin):
    shipped = open_model("bladder")
    folder = shutil.copytree(shipped.folder, tmp_path / "data/models/ours")
    card = shipped.card.model_copy(update={"name": "Ours", "learned_from": "Learned in our lab."})
    (folder / CARD_FILE).write_text(card.model_dump_json(), encoding="utf-8")
    with Server(tmp_path) as server:
        start_case(page, server, "Bladder")
        select(page, "Model", f"ours: {open_model('bladder', folder).title}")
        page.wait_for_timeout(300)
        settle(page)
        choose_files(
            page, {"name": "a.png", "mimeType": "image/png", "buffer": encode_png(keratin)}
        )
        give_scale(page, 0.5)
        expect(page.locator(".ul-provenance")).to_contain_text("Learned in our lab.")

        page.get_by_role("button", name="Correct the scale").click()
        page.get_by_text("Scanner preset").click()
        page.get_by_text("Most scanners at 40×").click()
        page.get_by_role("button", name="Analyse again").click()
        expect(page.get_by_text("Scale: 0.25 µm/px, assumed")).to_be_visible()

        page.get_by_role("button", name="Remove image").click()
        page.get_by_role("button", name="Delete").click()
        expect(page.get_by_text("This case holds no image.")).to_be_visible()
        wait_for(lambda: not server.store.count(Item))
        assert not list(server.data_dir.rglob("*.png"))
