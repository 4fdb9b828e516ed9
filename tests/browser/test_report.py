"""The clinician's report, from the upload to the text that is pasted into a lab system."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import button, choose_files, download, open_case, start_case
from tests.reports.desk import BENIGN, G34, G44
from tests.reports.made_up import add_slide
from tests.reports.reading import squeezed, text_of
from tests.synthetic import write_slide
from urolens.cases.records import Case, Item
from urolens.samples import growths
from urolens.samples.drawing import UM_PER_PX, Drawing

PATIENT = "Jane-Roe-4711"
SIGNED = """PROSTATE, NEEDLE BIOPSY

1. Left apex: Acinar adenocarcinoma, Gleason 4+3 = 7, grade group 3. 70% pattern 4. \
Tumour length 1.5 of 2.0 mm (75%). Cribriform growth present.
2. Left mid: Acinar adenocarcinoma, Gleason 3+4 = 7, grade group 2. 10% pattern 4. \
Tumour length 1.5 of 2.0 mm (75%).
3. Left base: Benign prostatic tissue. Tissue length 2.0 mm.
4. Right apex: Benign prostatic tissue. Tissue length 2.0 mm.
5. Right mid: Benign prostatic tissue. Tissue length 2.0 mm.
6. Right base: Benign prostatic tissue. Tissue length 2.0 mm. Chronic <b>inflammation</b>.

SUMMARY
Positive cores: 2 of 6
Highest score: Gleason 4+3 = 7, grade group 3 (Left apex)
Overall score: Gleason 3+4 = 7, grade group 2
Of all tumour: 40% pattern 4
Tumour length: 3.0 of 12.0 mm (25%)
Longest in one core: 1.5 mm
Cribriform growth: Present (Left apex)
Not identified: intraductal carcinoma, perineural invasion, lymphovascular invasion, \
seminal vesicle invasion, extraprostatic extension, high-grade PIN
Tumour lengths leave out benign gaps.

COMMENT
Seen with Dr B.
"""


def three_cores(path, *kinds):
    core = Drawing((1800, 800), (), keratin=False, on_glass=True)
    parts = [replace(core, growths=(kind,)).render() for kind in kinds]
    glass = np.full_like(parts[0][: len(parts[0]) // 2], parts[0][0, 0])
    write_slide(path, np.vstack([one for part in parts for one in (part, glass)]), UM_PER_PX)
    return path


def made_up_case(server, *drawings, **changes):
    case = server.store.add(Case(alias="Made up"))
    return case, [add_slide(server.store, case, drawing, **changes) for drawing in drawings]


def open_report(page, server, case):
    page.goto(f"{server.url}/case?case={case.id}&show=Report")
    page.locator(".report tbody").first.wait_for()
    return page.locator(".report tbody")


def fill(row, **values):
    labels = {"four": "Pattern 4 (%)", "tumour": "Tumour (mm)", "tissue": "Tissue (mm)"}
    for name, value in values.items():
        box = row.get_by_label(labels.get(name, name.capitalize()), exact=True)
        if name == "diagnosis":
            box.select_option(value)
        else:
            box.fill(value)
            box.press("Tab")


def pasted(page):
    # An earlier "Copied" may still be showing.
    page.locator(".flash.done").evaluate_all("flashes => flashes.forEach((one) => one.remove())")
    button(page, "Copy report").click()
    expect(page.locator(".flash.done")).to_contain_text("Copied")
    lab_system = page.context.new_page()
    lab_system.set_content("<textarea></textarea>")
    lab_system.locator("textarea").press("ControlOrMeta+V")
    text = lab_system.locator("textarea").input_value()
    lab_system.close()
    return text


def test_six_cores_go_from_upload_to_pasted_report(page, server, tmp_path):
    benign = growths.large_folded_glands
    left = growths.cribriform_glands, growths.small_separate_glands, benign
    files = [
        three_cores(tmp_path / f"{PATIENT}-{side}.tiff", *kinds)
        for side, kinds in (("A", left), ("B", [benign] * 3))
    ]
    start_case(page, server, "Prostate", alias="Six cores")
    choose_files(page, files)
    page.get_by_role("radio", name="Report", exact=True).click()
    rows, result = page.locator(".report tbody"), page.locator(".report .result")
    expect(rows).to_have_count(6, timeout=300_000)
    expect(result).to_contain_text("not confirmed")
    assert "[Model" in pasted(page)

    sites = [f"{side} {level}" for side in ("Left", "Right") for level in ("apex", "mid", "base")]
    for number, site in enumerate(sites):
        fill(rows.nth(number), site=site, diagnosis="benign", tissue="2")
    fill(rows.nth(0), diagnosis="4+3", four="70%", tumour="1,5 mm")
    fill(rows.nth(1), diagnosis="3+4", four="10", tumour="1.5")
    fill(rows.nth(5), remark="chronic <b>inflammation</b>")
    rows.nth(0).get_by_label("Add a finding").select_option("Cribriform growth")
    expect(result).to_contain_text("Draft")
    expect(button(rows.nth(0), "Remove Cribriform growth")).to_be_visible()
    button(page, "Confirm all").click()
    button(page, "None of the rest identified").click()
    page.get_by_role("textbox", name="Comment").fill("Seen with Dr B.")
    line = "Carcinoma in 2 of 6 cores: highest Gleason 4+3 = 7, grade group 3; overall 3+4"
    expect(result).to_contain_text(f"Confirmed by the pathologist{line}")
    text = pasted(page)
    assert text.startswith(SIGNED)
    assert PATIENT not in text

    page.reload()
    expect(page.get_by_label("The report as text")).to_have_value(text)
    button(page, "Export").click()
    pdf = download(page, page.get_by_role("button", name="PDF")).path().read_bytes()
    assert squeezed(line) in text_of(pdf, ".pdf")
    page.goto(f"{server.url}/cases")
    expect(page.locator("[class*=st-key-row-]", has_text="Six cores")).to_contain_text(line)


def test_two_tabs_fill_in_one_report(new_page, server):
    case, (item,) = made_up_case(server, f"{G34}\n{G44}")
    one, other = new_page(), new_page()
    mine, theirs = open_report(one, server, case), open_report(other, server, case)
    typed = theirs.nth(0).get_by_label("Tumour (mm)")
    typed.fill("2")
    fill(mine.nth(0), tumour="3", site="Apex")
    expect(mine.nth(0)).to_contain_text("Model: 4")
    typed.press("Enter")
    expect(other.get_by_role("alert")).to_contain_text("changed in another window")
    expect(typed).to_have_value("3")
    fill(theirs.nth(1), site="Base")
    fill(mine.nth(0), four="150")
    expect(one.get_by_role("alert")).to_contain_text("150")
    expect(mine.nth(1).get_by_label("Site")).to_have_value("Base")
    expect(mine.nth(0).get_by_label("Pattern 4 (%)")).to_have_value("")
    assert {entry.site for entry in server.store.get(Item, item.id).entries} == {"Apex", "Base"}


def test_fragments_are_joined_and_the_slide_page_follows(page, server):
    case, (item,) = made_up_case(server, f"{G34}\n{G44}\n{BENIGN}")
    rows = open_report(page, server, case)
    fill(rows.nth(0), site="Apex")
    fill(rows.nth(2), diagnosis="3+3")
    expect(
        page.get_by_text("it needs each positive core’s score and tumour length")
    ).to_be_visible()
    fill(rows.nth(1), diagnosis="4+5")
    button(rows.nth(1), "More").click()
    button(rows.nth(1), "Join to the core above").click()
    expect(rows).to_have_count(2)
    button(rows.nth(0), "Use it here").click()
    expect(rows.nth(0).get_by_label("Diagnosis")).to_have_value("4+5")
    rows.nth(0).get_by_label("Site").fill("Left apex")
    rows.nth(0).get_by_role("link").click()  # With the site still in its box.
    expect(page.locator(".st-key-own-reading")).to_contain_text("Your reading")
    page.go_back()
    expect(rows.nth(0).get_by_label("Site")).to_have_value("Left apex")
    open_case(page, server, case, item)
    expect(page.get_by_role("combobox", name="Left apex")).to_be_visible()
    page.get_by_role("link", name="Report core by core").click()
    expect(rows).to_have_count(2)


def test_a_blind_report_is_sent_nothing_of_the_models(page, server):
    case, _ = made_up_case(server, f"{G44}\n{BENIGN}", held_back=True)
    answers = []
    page.on("response", lambda one: one.url.endswith("/report") and answers.append(one))
    rows = open_report(page, server, case)
    fill(rows.nth(0), diagnosis="3+3")
    expect(page.locator(".result")).to_contain_text("Gleason 3+3")
    for report in (answer.json()["form"]["reports"][0] for answer in answers):
        assert not report["model_headline"]
        assert all(row["model"] == {"diagnosis": "held back"} for row in report["rows"])
        assert all(row["proposed"].keys() <= {"histological_type"} for row in report["rows"])
    page.get_by_role("button", name="Show the model’s opinion").click()
    expect(rows.nth(0)).to_contain_text("Model: 4+4")
    fill(rows.nth(0), diagnosis="4+4")
    expect(rows.nth(0)).to_contain_text("Before the model’s opinion was shown: 3+3")
