import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import urolens
from tests.cases.working import PRESET, upload
from tests.commands import analyse
from tests.commands import urolens as command
from tests.synthetic import draw_tissue, write_sparse_slide
from urolens.pipeline.nuclei.features import FEATURES
from urolens.settings import Settings
from urolens.workspace import Workspace

KEYS = [feature.key for feature in FEATURES]


@pytest.fixture
def patch(tmp_path):
    (tmp_path / "biopsies").mkdir()
    Image.fromarray(draw_tissue((600, 448), 0.5)).save(tmp_path / "biopsies/field.png")
    return tmp_path / "biopsies/field.png"


@pytest.fixture
def slide(tmp_path, keratin):
    write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (4096, 2048), [(1024, 0, 4096, 1024)])
    return tmp_path / "slide.tiff"


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_manuals_example_runs_as_a_plain_script_beside_a_users_own_modules(tmp_path, patch):
    manual = (urolens.ROOT / "docs/python.md").read_text(encoding="utf-8")
    (tmp_path / "study.py").write_text(re.search("```python\n(.*?)```", manual, re.DOTALL)[1])
    for name in ("pipeline", "pages", "training", "models", "app"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('The user’s own was imported')")
    printed = python("study.py", cwd=tmp_path)
    assert printed.count(patch.name) == 1
    assert "(448, 600)" in printed


def test_importing_loads_no_library(tmp_path):
    code = "import sys; known = {*sys.modules}; import urolens; print(*{*sys.modules} - known)"
    loaded = {name.partition(".")[0] for name in python("-c", code, cwd=tmp_path).split()}
    assert loaded - sys.stdlib_module_names == {"urolens"}


def test_the_table_is_that_of_the_command(tmp_path, slide):
    (tmp_path / "empty.png").touch()
    inputs = [slide, tmp_path / "empty.png"]
    table = urolens.analyse(inputs, "bladder", out=tmp_path / "api")
    analyse("bladder", *inputs, out=tmp_path / "command")
    written = pd.read_csv(tmp_path / "command/results.csv")
    pd.testing.assert_frame_equal(table, written, check_dtype=False)
    assert table["status"][1] == "error"
    assert table.filter(like="mm2_").iloc[0].sum() == pytest.approx(1.536 * 0.512, rel=0.1)
    assert table["hot_spot_buds"][0] >= 0


def test_the_command_the_api_and_the_dashboard_give_the_same_features(tmp_path, patch):
    from_api = urolens.features(patch, um_per_px=0.5)[KEYS].iloc[0].tolist()
    command("nuclei", patch, "--mpp=0.5", "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/features.csv")[KEYS].iloc[0].tolist() == from_api
    space = Workspace(Settings(data_dir=tmp_path / "data"))
    (item,) = upload(space, {"a.png": patch.read_bytes()}, organ="prostate", fallback_scale=PRESET)
    shown = {one.name: one.value for one in space.library.close_up(item).evidence.measures}
    assert [shown[one.name] for one in FEATURES] == pytest.approx(from_api, abs=1e-3)
    assert from_api[0] > 0


def test_a_slide_has_features_for_each_field_and_a_bad_file_its_reason(tmp_path):
    path, tile = tmp_path / "core.tiff", draw_tissue((512, 512), 0.5)
    write_sparse_slide(path, tile, 0.5, (4096, 1024), [(0, 0, 2048, 512)])
    *_, bad = (table := urolens.features([path, tmp_path / "absent.png"])).itertuples()
    result = urolens.analyse_image(path, "prostate")
    assessed = result.fields.dropna(subset="label")
    for column in ("x_px", "label"):
        assert table[column][:-1].tolist() == assessed[column].tolist()
    assert "No such file" in bad.reason
    kinds = [kind for _, kind in result.trees(int(table["field"][1])).nodes(data="kind")]
    assert kinds.count("nucleus") == table["tree_nuclei"][1] > 0
    with pytest.raises(urolens.UroLensError, match="Choose a field"):
        result.trees()


def test_the_heat_map_lies_on_the_picture(slide):
    result = urolens.analyse_image(slide, "bladder")
    heat, picture = result.heat_map("mild", longest_px=512), result.picture(512)
    assert heat.shape == picture.shape[:2] == (256, 512)
    rows, columns = np.nonzero(np.isfinite(heat))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (128, 0, 511, 127)


def test_geojson_beside_a_slide_sets_its_regions(tmp_path, slide):
    def outline_up_to(right_px):
        ring = [[0, 0], [right_px, 0], [right_px, 2048], [0, 2048]]
        regions.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))

    def row(**options):
        table = urolens.analyse([slide, regions], "bladder", out=tmp_path / "out", **options)
        assert len(table) == 1
        return table.iloc[0]

    regions = slide.with_suffix(".geojson")
    outline_up_to(2048)
    third, whole = row(), row(regions=False)
    assert (third.corrections, third.uncorrected_label) == ("Regions included: 1", whole.label)
    outline_up_to(3072)
    areas = [one.filter(like="mm2_").sum() for one in (third, row(), whole)]
    assert np.divide(areas, areas[-1]) == pytest.approx([1 / 3, 2 / 3, 1], abs=0.03)
    regions.write_text("{")
    assert "not valid GeoJSON" in row().reason


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"organ": "kidney"}, "bladder, prostate"),
        ({"organ": "prostate", "specimen": "smear"}, "Resection"),
        ({"organ": "bladder", "model": "absent"}, "model"),
    ],
)
def test_what_would_fail_every_file_is_raised(patch, arguments, cause):
    with pytest.raises(urolens.UroLensError, match=cause):
        urolens.analyse(patch, **arguments)
