"""Files and folders go from the browser straight to the upload route, never into memory."""

from pages.widgets.scripts import component_beside
from urolens.cases.intake import Order
from urolens.server.urls import api_url

_drop_zone = component_beside(__file__)


def drop_zone(order: Order, *, prompt: str, hint: str, key: str) -> tuple[str, list[str]] | None:
    """The ids of the case and of its new items, in the one run after an upload is stored."""
    data = {"url": api_url("uploads"), "order": order.model_dump(), "prompt": prompt, "hint": hint}
    stored = _drop_zone(key=key, data=data, on_stored_change=lambda: None)["stored"]
    return (stored["case_id"], stored["item_ids"]) if stored else None
