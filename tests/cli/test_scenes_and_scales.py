import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.commands import analyse
from tests.inputs.test_variants import write_ome
from tests.synthetic import draw_tissue, write_slide
from urolens.cli.main import app


def test_each_scene_has_the_row_that_it_would_have_alone(tmp_path, keratin):
    other = draw_tissue((512, 512), 0.5, stain="IHC", seed=3)
    both = write_ome(tmp_path / "both.ome.tif", ("A", keratin, 0.5), ("B", other, 0.4))
    alone = write_ome(tmp_path / "alone.ome.tif", ("B", other, 0.4))
    status, rows = analyse("bladder", both, alone, out=tmp_path / "out")
    assert status == 0
    assert [(row["file"], row["scene"], row["um_per_px"]) for row in rows] == [
        (str(both), "1", "0.5"),
        (str(both), "2", "0.4"),
        (str(alone), "", "0.4"),
    ]
    assert rows[1]["p_mild"] == rows[2]["p_mild"]
    assert analyse("bladder", both, alone, out=tmp_path / "out") == (status, rows)

    (tmp_path / "both.geojson").write_text("{}")
    _, (row,) = analyse("bladder", both, out=tmp_path / "out")
    assert "slide.scene-2.geojson" in row["reason"]


@pytest.mark.parametrize(
    ("options", "scales"),
    [
        ([], ["", "0.45", "0.45"]),
        (["--prefer-scale=file"], ["0.25", "0.45", "0.25"]),
        (["--prefer-scale=stated"], ["0.45", "0.45", "0.45"]),
    ],
)
def test_a_stated_scale_is_never_dropped_in_silence(tmp_path, keratin, options, scales):
    files = [tmp_path / name for name in ("stale.tif", "bare.tif", "flat.tif")]
    write_slide(files[0], keratin, 0.25)
    write_slide(files[1], keratin, None)
    Image.fromarray(keratin).save(files[2], dpi=(25_400 / 0.25,) * 2)
    _, rows = analyse("bladder", *files, "--mpp=0,45", *options, out=tmp_path / "out")
    assert [row["um_per_px"] for row in rows] == scales
    if not options:
        assert rows[0]["status"] == "refused"
        assert all(word in rows[0]["reason"] for word in ("0.25", "0.45", "--prefer-scale"))


def test_nuclei_are_outlined_in_each_scene(tmp_path):
    scenes = [(name, draw_tissue((side, 200), 0.5), 0.5) for name, side in (("A", 200), ("B", 240))]
    both, out = write_ome(tmp_path / "both.ome.tif", *scenes), tmp_path / "out"
    result = CliRunner().invoke(app, ["nuclei", str(both), f"--out={out}", "--method=watershed"])
    table = pd.read_csv(out / "features.csv")
    assert (result.exit_code, list(table.scene)) == (0, [1, 2])
    assert [Image.open(out / name).width for name in table.labels] == [200, 240]


@pytest.mark.parametrize("command", ["analyse", "nuclei", "adapt", "train", "evaluate"])
def test_every_command_that_takes_a_scale_lets_either_win(command):
    assert "--prefer-scale <file|stated>" in CliRunner().invoke(app, [command, "--help"]).output
