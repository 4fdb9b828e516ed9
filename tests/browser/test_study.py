"""From a lab's slides to clusters, and from their names to a model."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.steps import REAL_SLIDES, button, select, settle
from tests.server import Server, wait_for
from tests.study.drawn import slide_files
from urolens.cases.studies import Study

ALIAS = "<img src=x onerror=alert(1)> **front**"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its own, as a new model changes other tests' pages."""
    with Server(tmp_path_factory.mktemp("study")) as running:
        running.finished(*running.upload(slide_files(), organ="bladder", alias=ALIAS))
        yield running


def test_clusters_are_seen_named_and_become_a_model(new_page, server, real_data):
    files = {"slide.tiff": (real_data / REAL_SLIDES["bladder"]).read_bytes()}
    server.finished(*server.upload(files, organ="bladder", alias="Pancreas"))
    page = new_page()
    page.goto(f"{server.url}/study")
    button(page, "Find clusters").click()
    page.wait_for_url(re.compile("study="))
    page.reload()

    dots, picture = page.locator(".ul-dot"), page.locator(".ul-cluster-map img")
    dots.first.wait_for()
    settle(page)
    (study,) = server.store.newest(Study)
    assert dots.count() - 1 == len(study.fields) > 100
    expect(page.get_by_role("heading", name=re.compile(r"Cluster \d"))).to_have_count(3)
    alone = max(range(len(study.fields)), key=lambda row: study.fields[row].map_xy)
    field = study.fields[alone]
    dots.nth(alone).hover(force=True)
    expect(picture).to_be_visible()
    expect(picture).to_have_attribute("src", re.compile(f"{field.item_id}.*x_um={field.box.x_um}"))
    dots.nth(alone).click(force=True)
    page.wait_for_url(re.compile(f"item={field.item_id}"))

    page.goto(f"{server.url}/study")
    page.get_by_role("link", name="3 clusters in 2 cases").click()
    page.get_by_text("Least typical").click()
    last = [one for one in study.fields if one.cluster == 0][-1]
    first_tile = page.locator(".ul-picture img").first
    expect(first_tile).to_have_attribute(
        "src", re.compile(f"x_um={last.box.x_um}0&y_um={last.box.y_um}")
    )
    button(page, "Make a model").click()
    expect(page.get_by_text("Name each cluster, or leave it out.")).to_be_visible()
    for number, name in enumerate(("Leave out", "Nodular/trabecular", "Infiltrative"), start=1):
        select(page, f"Cluster {number}", name)
    button(page, "Make a model").click()
    expect(page.get_by_text("Our lab 1 is among your models.")).to_be_visible()

    second = new_page()
    second.goto(page.url)
    button(second, "Make a model").click()
    expect(second.get_by_text("Our lab 2 is among your models.")).to_be_visible()
    second.get_by_role("link", name="Use it").click()
    expect(second.get_by_text("A lab named clusters in")).to_be_visible()

    button(page, "Delete this study").click()
    expect(button(page, "Find clusters")).to_be_visible()
    second.goto(f"{server.url}/study?study={study.id}")
    expect(second.get_by_text("This study no longer exists.")).to_be_visible()


def test_training_is_cancelled_at_once_or_goes_on_to_clusters(page, server):
    def train(*, as_trial):
        page.goto(f"{server.url}/study")
        page.get_by_text("Train DCEAC on these fields first").click()
        if as_trial:
            page.get_by_text("Only a quick trial").click()
        button(page, "Train, and find clusters").click()

    def workers():
        return psutil.Process(server.process.pid).children()

    train(as_trial=False)
    wait_for(lambda: list(server.store.incoming.glob("*/tiles/*.png")))
    busy = len(workers())
    button(page, "Cancel").click()
    expect(page.get_by_text("It was cancelled.")).to_be_visible()
    wait_for(lambda: len(workers()) < busy and not list(server.store.incoming.iterdir()))

    train(as_trial=True)
    wait_for(lambda: "epoch" in server.store.newest(Study)[0].step, timeout_s=600)
    wait_for(lambda: server.store.newest(Study)[0].stage != "running", timeout_s=600)
    expect(button(page, "Make a model")).to_be_visible()
    assert server.store.newest(Study)[0].model_folder == "bladder-our-dceac-1"
