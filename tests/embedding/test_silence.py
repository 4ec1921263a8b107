import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pydicom
import pytest

import gcade
from gcade.io.results import FORMATS
from gcade.io.results.records import Detection, ModelIdentity
from gcade.io.silence import silence
from gcade.io.tables import read_table
from scan_files import assert_same, ct, lesion_mm, save, slices


@pytest.fixture
def irregular_dicom(tmp_path):
    """Its character set is misspelt, as some scanners have it."""
    folder = save(tmp_path / "scan", slices(SpecificCharacterSet="ISO_IR 100"))
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"ISO IR 100"))
    return folder


def test_pydicom_warns_the_host_but_not_through_gcade(irregular_dicom, recwarn, capfd):
    filters = list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        for volume in pool.map(gcade.read_volume, [irregular_dicom] * 6):
            assert_same(volume, ct())
    assert (recwarn.list, capfd.readouterr(), warnings.filters) == ([], ("", ""), filters)
    with pytest.warns(UserWarning, match="Specific Character Set"):
        pydicom.dcmread(irregular_dicom / "000.dcm")


@pytest.mark.parametrize("ending", [".sr.dcm", ".seg.dcm"])
def test_results_that_repeat_irregular_values_are_written_in_silence(tmp_path, recwarn, caplog, ending):
    volume = gcade.read_volume(save(tmp_path / "scan", slices(PatientName="Anonymous", StudyID="x" * 20)))
    recwarn.clear()
    findings = [gcade.Finding(lesion_mm(), 0.9, 7.0, True)]
    FORMATS[ending].write(tmp_path / "a.dcm", Detection(volume, findings, None, ModelIdentity("ab" * 32, "auto", 0.5)))
    assert recwarn.list == []
    assert not [record for record in caplog.records if record.name.startswith("highdicom")]


@pytest.mark.filterwarnings("error")
def test_a_host_that_makes_warnings_errors_can_read_a_workbook_without_styles(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["case"])
    book.active.append(["a"])
    book.save(tmp_path / "styled.xlsx")
    with zipfile.ZipFile(tmp_path / "styled.xlsx") as styled, zipfile.ZipFile(tmp_path / "bare.xlsx", "w") as bare:
        for name in styled.namelist():
            bare.writestr(name, "<styleSheet/>" if name == "xl/styles.xml" else styled.read(name))
    assert list(read_table(tmp_path / "bare.xlsx", ["case"]).text("case")) == ["a"]
    with pytest.raises(UserWarning, match="no stylesheet"):
        openpyxl.load_workbook(tmp_path / "bare.xlsx")


def test_other_threads_are_still_warned(recwarn):
    with silence(), ThreadPoolExecutor(1) as pool:
        with silence():
            pool.submit(warnings.warn, "theirs").result()
        warnings.warn("ours", stacklevel=1)
    warnings.warn("afterwards", stacklevel=1)
    assert [str(one.message) for one in recwarn] == ["theirs", "afterwards"]
