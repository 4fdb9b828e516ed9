"""What a clinician does in the dashboard, for tests and benchmarks."""


def settle(page):
    """Wait until the script has run to its end."""
    page.locator("[data-test-script-state=notRunning]").wait_for()


def start_case(page, server, organ, *, alias=None, read_first=False):
    page.goto(f"{server.url}/upload")
    page.locator(".ul-footer").wait_for()
    page.get_by_test_id("stRadio").get_by_text(organ, exact=True).click()
    if read_first:
        page.get_by_text("Let me read it first").click()
    if alias:
        page.get_by_role("textbox", name="Alias").fill(alias)
        page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    settle(page)


def choose_files(page, files):
    page.locator(".ul-drop-zone input[multiple]").set_input_files(files)


def give_scale(page, um_per_px):
    page.get_by_label("µm per pixel").fill(str(um_per_px))
    page.get_by_role("button", name="Analyse").click()


def select(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    page.wait_for_timeout(200)  # Scrolling closes a list that has just opened.
    box.click()
    page.get_by_role("option", name=option, exact=True).click()


def case_menu(page, action):
    page.get_by_role("button", name="Case", exact=True).click()
    page.get_by_role("menuitem", name=action).click()
