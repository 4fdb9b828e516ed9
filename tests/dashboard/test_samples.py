import pytest

from tests.synthetic import draw_tissue
from urolens.cases.records import Case
from urolens.catalogue import load_grader
from urolens.pages.intake.slide_folder import list_slides
from urolens.pipeline.analysis import analyse
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.inputs.slides import open_slide
from urolens.samples.synthetic import SAMPLES
from urolens.settings import Settings
from urolens.workspace import Workspace

PICTURE = encode_png(draw_tissue())


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.title)
def test_every_synthetic_sample_gets_an_opinion(sample, space):
    item = sample.add_to(space)
    with open_slide(space.store.source_path(item), item.fallback_scale.um_per_px) as slide:
        result = analyse(slide, item.organ, load_grader(item.organ))
    assert result.summary.has_opinion
    assert (result.fields.layout.kind == "slide") == ("slide" in sample.origin)
    assert sample.origin in space.store.get(Case, item.case_id).alias


def test_the_slide_folder_lists_nothing_outside_itself(tmp_path):
    top = tmp_path / "slides"
    (top / "ward").mkdir(parents=True)
    for path in (top / "ward" / "inside.png", tmp_path / "outside.png"):
        path.write_bytes(PICTURE)
    (top / "link.png").symlink_to(tmp_path / "outside.png")
    assert list_slides(top) == {"ward": ["inside.png"]}
