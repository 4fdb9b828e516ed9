"""What a clinician does in the dashboard, for tests and benchmarks."""

from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

REAL_SLIDES = {
    "bladder": "keratin/slides/pancreas-ck7-red.tiff",
    "prostate": "files/prostate-4+3.tiff",
}
REOPENINGS = 5
LAGGING = """lagMs => {
  window.sendAtOnce ??= WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    const due = new Promise((resolve) => setTimeout(resolve, lagMs));
    window.sent = Promise.all([window.sent, due]).then(() => sendAtOnce.call(this, message));
  };
}"""


def settle(page):
    """Wait until the script has run to its end."""
    page.locator("[data-test-script-state=notRunning]").wait_for()


def lag(page, delay_ms):
    """From now on the script hears of everything this much later, as on a busy server."""
    page.evaluate(LAGGING, delay_ms)


def open_case(page, server, case, item=None):
    page.goto(f"{server.url}/case?case={case.id}" + (f"&item={item.id}" if item else ""))
    page.locator(".ul-footer").wait_for()
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value


def type_into(box, text):
    """Key by key: in Firefox, Streamlit hears nothing of Playwright's `fill`."""
    box.select_text()
    box.press_sequentially(text)


def start_case(page, server, organ, *, alias=None, read_first=False):
    page.goto(f"{server.url}/upload")
    page.locator(".ul-footer").wait_for()
    page.get_by_test_id("stRadio").get_by_text(organ, exact=True).click()
    if read_first:
        page.get_by_text("Let me read it first").click()
    if alias:
        type_into(page.get_by_role("textbox", name="Alias"), alias)
        page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    settle(page)


def choose_files(page, files):
    page.locator(".ul-drop-zone input[multiple]").set_input_files(files)


def give_scale(page, um_per_px):
    type_into(page.get_by_label("µm per pixel"), str(um_per_px))
    page.get_by_role("button", name="Analyse").click()


def select(page, label, option):
    box = page.get_by_role("combobox", name=label)
    choice = page.get_by_role("option", name=option, exact=True)
    box.scroll_into_view_if_needed()
    for _ in range(REOPENINGS):  # Scrolling, or an expander's unfolding, closes an open list.
        box.click()
        with suppress(PlaywrightTimeout):
            return choice.click(timeout=2000)
    return choice.click()


def case_menu(page, action):
    page.get_by_role("button", name="Case", exact=True).click()
    page.get_by_role("menuitem", name=action).click()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def loaded_stage(scope):
    """The stage, once every tile in view has been drawn."""
    stage = scope.locator(".stage")
    expect(stage).to_have_attribute("aria-busy", "false")
    return stage


def click_at(stage, x, y):
    """At shares of the stage's width and height."""
    box = stage.bounding_box()
    stage.click(position={"x": x * box["width"], "y": y * box["height"]})


def drag(stage, *points):
    """Through points that are given as shares of the stage's width and height."""
    stage.scroll_into_view_if_needed()
    box, mouse = stage.bounding_box(), stage.page.mouse
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
    mouse.move(*first)
    mouse.down()
    for point in rest:
        mouse.move(*point, steps=4)
    mouse.up()


def record_messages(page):
    """What the page and the Streamlit script send each other from now on, as (sent, received)."""
    sent, received = [], []

    def listen(socket):
        socket.on("framesent", lambda frame: sent.append(frame))
        socket.on("framereceived", lambda frame: received.append(frame))

    page.on("websocket", listen)
    return sent, received
