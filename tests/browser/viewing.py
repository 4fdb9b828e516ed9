"""Steps that the slide and meeting tests share, and the real slides that they use."""

from playwright.sync_api import expect

REAL_SLIDES = {
    "bladder": "keratin/slides/pancreas-ck7-red.tiff",
    "prostate": "files/prostate-4+3.tiff",
}


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def loaded_stage(scope):
    """The stage, once every tile in view has been drawn."""
    stage = scope.locator(".stage")
    expect(stage).to_have_attribute("aria-busy", "false")
    return stage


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
