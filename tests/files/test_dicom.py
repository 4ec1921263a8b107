from copy import deepcopy

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from gcade import Geometry, InputError, read_volume
from scan_files import (
    AXIAL,
    OBLIQUE,
    assert_same,
    brightest_mm,
    ct,
    decimals,
    enhanced,
    lesion_mm,
    save,
    slices,
    structure_set,
    write,
)


def test_slices_are_ordered_by_position_among_other_files(tmp_path):
    images = slices(ct(OBLIQUE))
    shuffled = [images[k] for k in np.random.default_rng(0).permutation(len(images))]
    localizer = slices(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:2]
    screenshots = slices(SOPClassUID=uid.SecondaryCaptureImageStorage)[:2]
    for image in screenshots:
        del image.ImagePositionPatient
    save(tmp_path / "study/series", [*shuffled, images[3], *localizer, *screenshots, structure_set({})])
    write(tmp_path / "README.txt", "notes")
    write(tmp_path / "study/series/._000.dcm", b"resource fork")
    volume = read_volume(tmp_path)
    assert_same(volume, ct(OBLIQUE))
    assert volume.modality == "CT"
    assert [source.sop_instance_uid for source in volume.source] == [image.SOPInstanceUID for image in images]


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.DeflatedExplicitVRLittleEndian])
def test_compressed_slices(tmp_path, syntax):
    images = slices()
    for image in images:
        if syntax.is_encapsulated:
            image.compress(syntax)
        image.file_meta.TransferSyntaxUID = syntax
    assert_same(read_volume(save(tmp_path, images)), ct())


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000"])
def test_jpeg_slices_and_a_short_one(tmp_path, codec):
    images = slices()
    for image in images:
        sitk.WriteImage(sitk.GetImageFromArray(image.pixel_array), tmp_path / "one.dcm", True, compressor=codec)
        packed = pydicom.dcmread(tmp_path / "one.dcm")
        image["PixelData"], image.file_meta.TransferSyntaxUID = packed["PixelData"], packed.file_meta.TransferSyntaxUID
    assert_same(read_volume(save(tmp_path / "whole", images)), ct())
    frame = next(pydicom.encaps.generate_frames(images[4].PixelData, number_of_frames=1))
    images[4].PixelData = pydicom.encaps.encapsulate([frame[:-100]])
    with pytest.raises(InputError, match=r"004\.dcm.*cut short"):
        read_volume(save(tmp_path / "short", images))


def test_jpeg_of_an_impossible_precision_is_refused(tmp_path):
    images = slices()
    frame = bytearray(imagecodecs.jpeg8_encode(images[0].pixel_array.view("u2"), lossless=True, bitspersample=16))
    frame[frame.index(b"\xff\xc3") + 4] = 57
    images[0].PixelData = pydicom.encaps.encapsulate([bytes(frame)])
    images[0].file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    with pytest.raises(InputError, match=r"000\.dcm"):
        read_volume(save(tmp_path, images))


def test_files_without_preamble_or_ending(tmp_path):
    for k, image in enumerate(slices()):
        pydicom.dcmwrite(tmp_path / f"IM{k}", pydicom.Dataset(dict(image)), implicit_vr=True, little_endian=True)
    assert_same(read_volume(tmp_path), ct())


@pytest.mark.parametrize("multi_frame", [False, True])
def test_each_slice_has_its_own_scale(tmp_path, multi_frame):
    images = slices()
    images[4].RescaleSlope, images[4].RescaleIntercept = 30.5, -900
    expected = ct().array.astype(float)
    expected[4] = (expected[4] + 1024) * 30.5 - 900
    volume = read_volume(save(tmp_path, [enhanced(images[::-1])] if multi_frame else images))
    np.testing.assert_array_equal(volume.array, expected)
    assert volume.source[0].frame == (10 if multi_frame else None)


def test_spare_bits_are_dropped_and_the_sign_is_kept(tmp_path):
    images = slices(BitsStored=12, HighBit=11, RescaleIntercept=0)
    for image, plane in zip(images, ct().array, strict=True):
        image.PixelData = (plane & 0x0FFF | 0x2000).tobytes()
    assert_same(read_volume(save(tmp_path, images)), ct())


@pytest.mark.parametrize(
    ("modality", "stored", "background"), [("CT", -2000, -1024), ("CT", 3000, -1024), ("MR", -5, 0)]
)
def test_declared_padding_becomes_background(tmp_path, modality, stored, background):
    images = slices(Modality=modality, RescaleIntercept=-1024 if modality == "CT" else 0)
    for image in images:
        pixels = image.pixel_array
        pixels[:3, :3] = stored
        image.PixelData = pixels.tobytes()
        image.add_new("PixelPaddingValue", "US", stored & 0xFFFF)
    assert np.unique(read_volume(save(tmp_path, images)).array[:, :3, :3]).tolist() == [background]


def test_gantry_tilt(tmp_path):
    images = slices()
    for k, image in enumerate(images):
        image.ImagePositionPatient = decimals(AXIAL.index_to_world((k, 0.75 * k, 0)))
    np.testing.assert_allclose(brightest_mm(read_volume(save(tmp_path, images))), np.add(lesion_mm(), (0, 3, 0)))


def other_phase(images):
    images += slices(ct(seed=1), SeriesInstanceUID=images[0].SeriesInstanceUID)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda images: images.pop(5), "gap after 004.dcm is 4.00 mm"),
        (lambda images: images.__delitem__(slice(1, None)), "only one slice"),
        (lambda images: delattr(images[9], "ImagePositionPatient"), "ImagePositionPatient is missing"),
        (lambda images: delattr(images[9], "PixelData"), "cut short"),
        (lambda images: setattr(images[9], "PixelSpacing", [1.1, 0.75]), "009.dcm differs"),
        (lambda images: setattr(images[9], "Rows", 12), "does not hold the 32 x 12 pixels"),
        (lambda images: setattr(images[9], "PhotometricInterpretation", "RGB"), "not plain grey"),
        (lambda images: setattr(images[9], "RescaleSlope", 0), "RescaleSlope is 0"),
        (other_phase, "several phases"),
    ],
)
def test_a_faulty_series_is_refused(tmp_path, spoil, cause):
    spoil(images := slices())
    with pytest.raises(InputError, match=cause):
        read_volume(save(tmp_path, images))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_last_slice_cut_anywhere_is_not_passed_over(tmp_path):
    data = (save(tmp_path, slices()[:3]) / "002.dcm").read_bytes()
    for kept in range(0, 1000, 7):
        write(tmp_path / "002.dcm", data[:kept])
        with pytest.raises(InputError, match=r"002\.dcm"):
            read_volume(tmp_path)


def test_series_rules(tmp_path):
    thin = ct(Geometry((0.75, 1, 1)))
    save(tmp_path, slices(SeriesNumber=2, SeriesDescription="Lunge 2.0 B70", SeriesInstanceUID="1.5"), "a")
    save(tmp_path, slices(thin, SeriesNumber=3, SeriesDescription="Lunge dünn"), "b")
    with pytest.raises(InputError, match=r"(?s)2 series.*Lunge 2.0 B70.*2 mm apart, UID 1.5.*dünn"):
        read_volume(tmp_path)
    for rule, expected in ("1.5", ct()), ("2", ct()), ("b70", ct()), ("DÜNN", thin), ("thinnest", thin):
        assert_same(read_volume(tmp_path, series=rule), expected)
    for rule, count in ("lunge", 2), ("70", 0):
        with pytest.raises(InputError, match=f"matches {count} series"):
            read_volume(tmp_path, series=rule)


def test_thinnest_does_not_choose_between_studies(tmp_path):
    save(tmp_path, [*slices(), *slices(ct(Geometry()), StudyInstanceUID="1.9")])
    with pytest.raises(InputError, match="matches 2 series"):
        read_volume(tmp_path, series="thinnest")


def test_a_copy_under_a_new_uid_is_one_slice(tmp_path):
    images = slices()
    images.append(deepcopy(images[2]))
    images[-1].SOPInstanceUID = uid.generate_uid()
    assert_same(read_volume(save(tmp_path, images), threads=2), ct())


def test_a_padding_value_of_water_does_not_punch_holes_in_tissue(tmp_path):
    images = slices()
    for image in images:
        image.add_new("PixelPaddingValue", "SS", 1024 + 40)
    assert_same(read_volume(save(tmp_path, images)), ct())


def test_a_screenshot_filed_under_the_series_is_passed_over(tmp_path):
    images = slices(SeriesInstanceUID="1.5")
    screenshot = slices(SeriesInstanceUID="1.5", SOPClassUID=uid.SecondaryCaptureImageStorage)[0]
    del screenshot.ImagePositionPatient
    assert_same(read_volume(save(tmp_path, [screenshot, *images])), ct())
