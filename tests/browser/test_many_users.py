from playwright.sync_api import expect

from tests.browser.steps import choose_files, give_scale, start_case
from tests.commands import read_rows
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER


def test_ten_browsers_at_once_each_get_their_own_result(new_page, server, real_data):
    rows = read_rows(real_data / "keratin/labels.csv")
    by_label = [[row for row in rows if row["label"] == label] for label in BLADDER.classes]
    patches = [real_data / "keratin" / by_label[user % 3][user]["file"] for user in range(10)]
    pages = [new_page() for _ in patches]
    for user, page in enumerate(pages):
        start_case(page, server, "Bladder", alias=f"User {user}")
    for page, patch in zip(pages, patches, strict=True):
        choose_files(
            page, {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": patch.read_bytes()}
        )
    for page in pages:
        give_scale(page, 0.5)

    for user, (page, patch) in enumerate(zip(pages, patches, strict=True)):
        with open_slide(patch, 0.5) as slide:
            expected = analyse(slide, BLADDER, load_grader(BLADDER)).summary
        expect(page.locator(".ul-headline")).to_have_text(expected.headline)
        expect(page.get_by_role("heading", name=f"User {user}")).to_be_visible()
