"""Small datasets, findings and simulated reader studies for the tests of evaluate, compare and reader-study."""

import numpy as np

from gcade.io.tables import write_csv

POINT = ("seriesuid", "coordX", "coordY", "coordZ")
MARK_COLUMNS = ("reader", "modality", *POINT, "rating")


def write_truth(folder, cases, lesions, excluded=(), case_columns=(), lesion_columns=()):
    """A dataset of tables only. A case is a name, or a row with `case_columns` after the name."""
    write_csv(folder / "cases.csv", ("case", *case_columns), [case if case_columns else [case] for case in cases])
    write_csv(folder / "annotations.csv", (*POINT, "diameter_mm", *lesion_columns), lesions)
    write_csv(folder / "annotations_excluded.csv", (*POINT, "diameter_mm"), excluded)
    return folder


def write_marks(path, marks, more_columns=()):
    write_csv(path, (*POINT, "probability", *more_columns), marks)
    return path


def simulate_reader_study(folder, readers=6, cases=40, seed=0):
    """Simulated readers who find more with CAD than without: truth/, marks.csv, readers.csv and times.csv."""
    random = np.random.default_rng(seed)
    names = [f"case-{index:03d}" for index in range(cases)]
    lesions = [
        (name, 60 * k, 0, 0, size, random.choice(["solid", "part-solid", "ground-glass"]), "yes" if size >= 6 else "no")
        for name in names[: 2 * cases // 3]
        for k, size in enumerate(np.round(3 + random.exponential(8, random.integers(1, 4)), 1).tolist())
    ]
    write_truth(folder / "truth", names, lesions, lesion_columns=("type", "follow_up"))
    marks, times = [], []
    for reader in range(readers):
        for modality, help_given, seconds in (("Without CAD", 0, 240), ("With CAD", 0.9, 70)):
            for name, *center, size, _, _ in lesions:
                if (rating := random.normal(np.log(size) - 1.7 + help_given)) > 0:
                    marks.append((f"R{reader}", modality, name, *center, round(rating, 2)))
            for name in names:
                false = random.exponential(0.6, random.poisson(0.6)).round(2).tolist()
                marks += [(f"R{reader}", modality, name, 0, 200, 0, rating) for rating in false]
                times.append((f"R{reader}", modality, name, round(random.gamma(4, seconds / 4))))
    write_csv(folder / "marks.csv", MARK_COLUMNS, marks)
    write_csv(folder / "times.csv", ("reader", "modality", "case", "seconds"), times)
    write_csv(folder / "readers.csv", ("reader", "group"), [(f"R{r}", f"Group {r % 3 + 1}") for r in range(readers)])
    return folder
