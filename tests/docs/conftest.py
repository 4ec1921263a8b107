import shutil

import openpyxl
import pytest

import gcade
from gcade.io import write_volume
from gcade.studies.batch import detect_files
from scan_files import save, slices
from small import SETTINGS, as_toml


def write_workbook(path):
    """Two simulated readers in two modalities, on two normal cases and two with a lesion."""
    reads = [(reader, modality) for reader in (1, 2) for modality in (1, 2)]
    sheets = {
        "Truth": [("CaseID", "LesionID", "Weight"), (1, 0, 0), (2, 0, 0), (3, 1, 1), (4, 1, 1)],
        "FP": [("ReaderID", "ModalityID", "CaseID", "FP_Rating"), *((r, m, r, 3) for r, m in reads)],
        "TP": [
            ("ReaderID", "ModalityID", "CaseID", "LesionID", "TP_Rating"),
            *((r, m, case, 1, r * m + case - 3) for r, m in reads for case in (3, 4)),
        ],
    }
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.fixture(scope="session")
def named_files(tmp_path_factory):
    """Tiny phantoms and a quick model, under the names that the pages use."""
    folder = tmp_path_factory.mktemp("manual")
    training = gcade.phantoms.write_dataset(folder / "data/train", "chest", 4, seed=0, size=0.4)
    test = gcade.phantoms.write_dataset(folder / "data/test", "chest", 2, seed=1, size=0.4)
    shutil.copytree(folder / "data/train", folder / "my-dataset")
    (folder / "quick.toml").write_text(as_toml(SETTINGS["auto"]))
    detector = gcade.train(training, settings=folder / "quick.toml")
    detector.save(folder / "lung.gcade")
    tables = [folder / name for name in ("found.csv", "old.csv", "new.csv")]
    detect_files(detector, [case.image for case in test.cases], tables)
    write_volume(gcade.phantoms.chest(0, size=0.5, lesions=0).volume, folder / "chest.nii.gz")
    save(folder / "study", slices())
    write_workbook(folder / "study.xlsx")
    return folder


@pytest.fixture
def among_named_files(named_files, tmp_path, monkeypatch):
    """Work in a copy of them."""
    shutil.copytree(named_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
