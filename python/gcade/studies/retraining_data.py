"""The data of a retraining: several datasets as one, and the proof that the test set stands apart from them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gcade.dataset import Case, Dataset
from gcade.errors import InputError
from gcade.io.names import listing, some
from gcade.training.survey import Surveyed


@dataclass(frozen=True)
class Home:
    """Where a case of a `Pool` comes from: the dataset, its `label` among the others, and the case's name there."""

    dataset: Dataset
    label: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.dataset.folder}"


@dataclass(frozen=True)
class Pool:
    """Several datasets as one. A case name that two of them use becomes LABEL/NAME."""

    dataset: Dataset
    homes: Mapping[str, Home]

    @classmethod
    def of(cls, datasets: Sequence[Dataset]) -> "Pool":
        """A label is the folder's name, or its whole path where two have the same name."""
        folders = [dataset.folder.resolve() for dataset in datasets]
        if not folders or len(set(folders)) < len(folders):
            raise InputError("Give the old datasets and the new ones, each once.")
        folder_names = Counter(folder.name for folder in folders)
        case_names = Counter(case.name for dataset in datasets for case in dataset.cases)
        cases, homes = [], {}
        for dataset, folder in zip(datasets, folders, strict=True):
            label = folder.name if folder_names[folder.name] == 1 else str(folder)
            for case in dataset.cases:
                cases.append(case if case_names[case.name] == 1 else replace(case, name=f"{label}/{case.name}"))
                homes[cases[-1].name] = Home(dataset, label, case.name)
        problems = tuple(problem for dataset in datasets for problem in dataset.problems)
        return cls(Dataset(datasets[0].folder, tuple(cases), problems), homes)

    def require_each_scan_once(self, cases: Sequence[Surveyed]) -> None:
        """A scan that was annotated again must replace its old case, or the model would learn both versions."""
        first: dict[str, Home] = {}
        for one in cases:
            home = self.homes[one.case.name]
            if (other := first.setdefault(one.scan_hash, home)).dataset is not home.dataset:
                raise InputError(f"{home} is the same scan as {other}. Take one of them off its dataset's cases.csv.")

    def require_other_patients(self, test: Dataset) -> None:
        """Two cases that merely have one name are one patient only where both datasets have a cases.csv."""
        by_patient = {case.patient: case for case in test.cases}

        def is_stated(case: Case, dataset: Dataset, name: str) -> bool:
            other = by_patient[case.patient]
            return name != case.patient or other.name != case.patient or all(map(_lists_cases, (dataset, test)))

        shared = {
            case.patient
            for case, home in zip(self.dataset.cases, self.homes.values(), strict=True)
            if case.patient in by_patient and is_stated(case, home.dataset, home.name)
        }
        if shared:
            raise InputError(
                f"The test set shares patients with the training data: {some(sorted(shared))}. Take their cases out of "
                "one or the other. If they are different people, tell them apart in the column patient of cases.csv."
            )


def _lists_cases(dataset: Dataset) -> bool:
    return any(path.name.lower().startswith("cases.") for path in listing(dataset.folder))


def require_other_scans(test: Sequence[Surveyed], training: Sequence[Surveyed], old_hashes: Sequence[str]) -> None:
    """Refuse test scans that either model is trained on, whatever their names and formats."""
    seen = {*old_hashes, *(one.scan_hash for one in training)}
    if shared := [one.case.name for one in test if one.scan_hash in seen]:
        raise InputError(
            f"The test set shares scans with the training data of the old model or the new: {some(shared)}. "
            "The comparison would flatter that model. Take them out of the test set."
        )


def possible_leaks(test: Sequence[Surveyed], training: Sequence[Surveyed]) -> Iterator[str]:
    """What hints at a shared patient without proving it, since names and anonymised IDs repeat."""
    patients, dicom_ids = {one.case.patient for one in training}, {one.scan.patient_id for one in training} - {""}
    for what, names in (
        ("name", [one.case.name for one in test if one.case.patient in patients]),
        ("DICOM PatientID", [one.case.name for one in test if one.scan.patient_id in dicom_ids]),
    ):
        if names:
            yield (
                f"These test cases have the {what} of a training case: {some(names)}. "
                "If the patient is the same, the result is too good: take them out of the test set."
            )
