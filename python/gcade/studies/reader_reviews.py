"""Reading a reader study from the folders of `gcade review`: each case without CAD, and then with it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gcade.errors import InputError
from gcade.evaluation.truth import Truth
from gcade.io.names import some
from gcade.review.records import Read
from gcade.review.store import Review, read_reviews
from gcade.studies.reader_marks import match_readings
from gcade.studies.readings import RatedMarks, Readings

MODALITIES = ("Without CAD", "With CAD")


def read_reviewed(folder: Path, truth: Truth) -> tuple[Readings, NDArray[np.float64]]:
    """The study on the truth's cases, and its seconds [modality, reader, case], each pass by itself."""
    reviews, cases = read_reviews(folder), [case.name for case in truth.cases]
    seconds = np.zeros((len(MODALITIES), len(reviews), len(cases)))
    rows = []
    for reader, review in enumerate(reviews):
        for case, reads in enumerate(_both_reads(review, cases)):
            for modality, read in enumerate(reads):
                seconds[modality, reader, case] = read.seconds
                rows += [
                    (modality, reader, case, mark.rating, *mark.center_mm, mark.diameter_mm) for mark in read.marks
                ]
    table = np.array(rows, dtype=np.float64).reshape(-1, 8)
    modality_of, reader_of, case_of = table[:, :3].astype(np.intp).T
    marks = RatedMarks(modality_of, reader_of, case_of, table[:, 3])
    readers = tuple(review.reader for review in reviews)
    if len(set(readers)) < len(readers):
        raise InputError(f"{folder} holds two folders of reader {max(readers, key=readers.count)}. Move one away.")
    return match_readings(truth, MODALITIES, readers, marks, table[:, 4:7], table[:, 7]), seconds


def _both_reads(review: Review, cases: list[str]) -> list[tuple[Read, Read]]:
    records = [review.finished.get(case) for case in cases]
    reads = {one.case: (one.unaided, one.aided) for one in records if one and one.aided}
    if lacking := [case for case in cases if case not in reads]:
        raise InputError(
            f"{review.folder}: {review.reader} has not finished both reads of {some(lacking)}. Every reader must "
            "finish every case in gcade review --model, or have their folder moved away."
        )
    for case, pair in reads.items():
        if any(mark.rating is None for read in pair for mark in read.marks):
            raise InputError(f"{review.folder}: a mark on case {case} has no rating.")
    return list(reads.values())
