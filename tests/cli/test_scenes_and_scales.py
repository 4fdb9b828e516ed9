import pytest
from PIL import Image

from tests.commands import analyse
from tests.inputs.test_variants import write_ome
from tests.synthetic import draw_tissue, write_slide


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
