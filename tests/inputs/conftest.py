import numpy as np
import pydicom
import pytest
import tifffile
from pydicom.uid import ExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage

from tests.synthetic import draw_tissue

LEICA_XML = """<?xml version="1.0"?>
<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="2000000" sizeY="2000000"><image>
<pixels sizeX="{width}" sizeY="{height}">
<dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>
<view sizeX="{width_nm}" sizeY="{height_nm}" offsetX="{x_nm}" offsetY="{y_nm}" spacingZ="0"/>
<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>
<illuminationSettings><illuminationSource>brightfield</illuminationSource>
</illuminationSettings></scanSettings></image></collection></scn>"""


@pytest.fixture(scope="session")
def tissue():
    """320 × 256 px at 0.5 µm/px."""
    rgb = draw_tissue((320, 256), 0.5)
    rgb.flags.writeable = False
    return rgb


@pytest.fixture(scope="session")
def write_leica():
    """Writes a slide that only OpenSlide reads, scanned at 0.5 µm/px from an offset."""

    def write(path, rgb, offset_xy=(700, 300), compression="zlib"):
        height, width = rgb.shape[:2]
        x_nm, y_nm, width_nm, height_nm = (500 * px for px in (*offset_xy, width, height))
        description = LEICA_XML.format(
            width=width, height=height, x_nm=x_nm, y_nm=y_nm, width_nm=width_nm, height_nm=height_nm
        )
        tifffile.imwrite(
            path,
            rgb,
            tile=(64, 64),
            compression=compression,
            description=description,
            metadata=None,
            resolution=(20_000, 20_000),
            resolutionunit="CENTIMETER",
        )
        return path

    return write


@pytest.fixture(scope="session")
def write_dicom():
    """Writes a series of two levels at 0.5 µm/px into a folder, and returns its files."""

    def write(folder, rgb, series=1, icc_profile=None):
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"series{series}-level{level}.dcm" for level in (0, 1)]
        for level, path in enumerate(paths):
            pixels = np.ascontiguousarray(rgb[:: 2**level, :: 2**level])
            data = pydicom.Dataset()
            data.SOPClassUID = VLWholeSlideMicroscopyImageStorage
            data.SeriesInstanceUID = f"1.2.{series}"
            data.SOPInstanceUID = f"1.2.{series}.{level + 1}"
            data.ImageType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
            data.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
            data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
            data.NumberOfFrames = 1
            data.DimensionOrganizationType = "TILED_FULL"
            data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = pixels.shape[:2]
            measures, shared = pydicom.Dataset(), pydicom.Dataset()
            measures.PixelSpacing = [0.0005 * 2**level] * 2
            shared.PixelMeasuresSequence = [measures]
            data.SharedFunctionalGroupsSequence = [shared]
            if icc_profile:
                data.OpticalPathSequence = [pydicom.Dataset()]
                data.OpticalPathSequence[0].ICCProfile = icc_profile
            data.save_as(path, enforce_file_format=True)
        return paths

    return write
