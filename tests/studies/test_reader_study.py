import json

import numpy as np
import openpyxl
import pytest
from scipy import stats

from gcade import Dataset, InputError
from gcade.io.tables import write_csv
from gcade.studies.reader_study import reader_study
from study_files import MARK_COLUMNS, simulate_reader_study, write_truth

TRUTH = [(1, 0, 0, ""), (2, 0, 0, ""), (3, 1, 0, "yes"), (3, 2, 0, "no"), (4, 1, 0, "yes"), (5, 1, 0, "no")]
FALSE = [("A", "off", 1, 2), ("A", "on", 2, 1), ("B", "off", 3, 4), ("B", "on", 1, 3)]
TRUE = [("A", "off", 3, 1, 3), ("A", "off", 5, 1, 2), ("A", "on", 3, 1, 3), ("A", "on", 3, 2, 2), ("A", "on", 4, 1, 5)]
TRUE += [("B", "off", 4, 1, 1), ("B", "on", 4, 1, 4), ("B", "on", 5, 1, 4)]


@pytest.fixture
def workbook(tmp_path):
    def write(truth=TRUTH, false=FALSE, true=TRUE, last="urgent"):
        book = openpyxl.Workbook()
        for name, header, rows in (
            ("TRUTH", ("CaseID", "LesionID", "Weight", last), truth),
            ("nl", ("ReaderID", "ModalityID", "CaseID", "NL_Rating"), false),
            ("LL", ("ReaderID", "ModalityID", "CaseID", "LesionID", "LL_Rating"), true),
        ):
            sheet = book.create_sheet(name)
            for row in (header, *rows):
                sheet.append(row)
        book.save(tmp_path / "study.xlsx")
        return tmp_path / "study.xlsx"

    return write


def test_a_worked_example(workbook):
    results = reader_study(workbook()).first
    assert results.merit.values[0].tolist() == pytest.approx([13 / 24, 2 / 3])
    assert results.sensitivity().tolist() == [[0.5, 0.25], [0.75, 0.5]]
    assert results.marks_per_scan().tolist() == [[0.6, 0.4], [0.8, 0.6]]
    assert reader_study(workbook(), min_rating=3).first.sensitivity().tolist() == [[0.25, 0], [0.5, 0.5]]
    assert reader_study(workbook(), baseline="on").first.sensitivity().tolist() == [[0.75, 0.5], [0.5, 0.25]]


def test_located_marks_give_what_the_workbook_gives(workbook, tmp_path):
    lesions = [(str(case), 50 * lesion, 0, 0, 8) for case, lesion, *_ in TRUTH if lesion]
    dataset = Dataset.open(write_truth(tmp_path / "truth", "12345", lesions, excluded=[("2", 0, 70, 0, 8)]))
    marks = [(*who, 50 * lesion + 3, 0, 0, rating) for *who, lesion, rating in TRUE]
    marks += [(*who, 54, 0, 0, rating) for *who, rating in FALSE]
    marks += [("A", "off", 3, 50, 0, 0, 1), ("B", "on", 2, 0, 70, 0, 9)]  # a second mark on a lesion, an excluded one
    write_csv(tmp_path / "marks.csv", MARK_COLUMNS, marks)
    located, matched = reader_study(tmp_path / "marks.csv", dataset).first, reader_study(workbook()).first
    for name, merit in matched.merits.items():
        np.testing.assert_allclose(located.merits[name].left_out, merit.left_out)


@pytest.mark.parametrize("others_false", [False, True])
def test_a_narrower_truth_is_the_study_without_the_other_lesions(workbook, others_false):
    narrowed = reader_study(workbook(), truths=["urgent"], others_false=others_false).truths["urgent"]
    true = [row for row in TRUE if row[2:4] in ((3, 1), (4, 1))]
    false = FALSE + [(*row[:3], row[4]) for row in TRUE if others_false and row not in true]
    rewritten = reader_study(workbook([*TRUTH[:3], TRUTH[4], (5, 0, 0, "")], false, true)).first
    for name, merit in rewritten.merits.items():
        np.testing.assert_allclose(narrowed.merits[name].left_out, merit.left_out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": [*TRUTH, TRUTH[2]]}, "lesion 1 of case 3 twice"),
        ({"truth": [*TRUTH, (1, 1, 0, "")]}, "means normal"),
        ({"truth": [*TRUTH[:-1], (5, 1, 0.5, "")]}, "sum to 1"),
        ({"truth": TRUTH[1:], "false": FALSE[1:3]}, "wAFROC1"),
        ({"truth": TRUTH[:3], "false": FALSE[:1], "true": TRUE[:1]}, "patients with a lesion"),
        ({"truth": [(*row[:3], "A" if row[0] < 3 else "B") for row in TRUTH], "last": "ReaderID"}, "every case"),
        ({"false": [*FALSE, ("A", "on", 9, 1)]}, "no case 9"),
        ({"false": [*FALSE, ("A", "on", 1, "high")]}, "must be a number"),
        ({"false": [*FALSE, ("a", "on", 1, 1)]}, "reader a has no mark at all in modality off"),
        ({"true": [*TRUE, ("A", "on", 1, 1, 1)]}, "lesion 1 of case 1"),
        ({"true": [*TRUE, TRUE[0]]}, "twice for one reader"),
        ({"true": []}, "no marks"),
    ],
)
def test_inconsistent_workbooks(workbook, change, message):
    with pytest.raises(InputError, match=message):
        reader_study(workbook(**change))


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("readers", "reader,group\nA,x", "no group for reader B"),
        ("readers", "reader,group\nA,x\nB,x\nA,y", "twice"),
        ("readers", "reader,group\nC,x", "no reader C"),
        ("times", "reader,modality,case,seconds\nA,on,1,5\nA,on,1,6", "already have a time"),
        ("times", "reader,modality,case,seconds\nA,on,1,", "no times"),
        ("times", "reader,modality,case,seconds\nA,on,1,-5", "0 or more"),
        ("times", "reader,modality,case,seconds\nA,on,1,4:09", "must be a number"),
    ],
)
def test_inconsistent_side_tables(workbook, tmp_path, option, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        reader_study(workbook(), **{option: tmp_path / "table.csv"})


def test_reading_times(run, workbook, tmp_path):
    (tmp_path / "times.csv").write_text("reader,modality,case,seconds\nA,off,1,60\nA,on,1,10\nB,off,1,180\nB,on,1,")
    lines = [
        " ".join(line.split())
        for line in run("reader-study", workbook(), "--times", tmp_path / "times.csv")[1].split("\n")
    ]
    assert lines[-4:-1] == ["off 2:00 ± 1:25", "on 0:10", "Total 1:10"]


@pytest.mark.parametrize(("kept", "effects", "tested"), [("A", "FRRC", True), ("on", "RRRC", False)])
def test_one_reader_or_one_modality(run, workbook, kept, effects, tested):
    study = workbook(false=[row for row in FALSE if kept in row], true=[row for row in TRUE if kept in row])
    result = json.loads(run("reader-study", study, "--json")[1], parse_constant=pytest.fail)
    assert (result["effects"], result["p"] is not None) == (effects, tested)


def test_a_simulated_study_from_marks_to_page(run, tmp_path):
    folder = simulate_reader_study(tmp_path)
    tables = ("--dataset", folder / "truth", "--readers", folder / "readers.csv", "--times", folder / "times.csv")
    options = ("--truth", "follow_up", "--by", "type", "--note", "Simulated readers", "--json", "-o", folder / "p.html")
    code, out, _ = run("reader-study", folder / "marks.csv", *tables, *options)
    result = json.loads(out)
    assert (code, result["groups"]["Group 2"]) == (0, ["R1", "R4"])
    assert result["p"] < 0.05
    results = result["truths"]["follow_up"]
    for group, readers in (("All readers", slice(None)), ("Group 2", [1, 4])):
        paired = stats.ttest_rel(*np.array(results["sensitivity"])[:, readers])
        assert results["sensitivity_changes"][group][0]["p"] == pytest.approx(paired.pvalue)
    types = results["by"]["type"].values()
    pooled = sum(one["lesions"] * np.array(one["sensitivity"]) for one in types) / results["lesions"]
    np.testing.assert_allclose(pooled, results["sensitivity"])
    html = (folder / "p.html").read_text(encoding="utf-8")
    assert html.count("image/svg+xml") == 3
    assert all(part in html for part in ("Simulated readers", "ground-glass", "Reading time per case"))
