"""Synthetic scans with known lesions, and the means to put synthetic nodules and noise into real ones."""

from gcade.phantoms.datasets import KINDS, write_dataset, write_phantoms
from gcade.phantoms.lungs import lung_places
from gcade.phantoms.nodules import Nodule, insert_nodules
from gcade.phantoms.noise import add_ct_noise, ct_noise
from gcade.phantoms.phantom import Phantom
from gcade.phantoms.thorax import chest
from gcade.phantoms.tof import angiogram

__all__ = [
    "KINDS",
    "Nodule",
    "Phantom",
    "add_ct_noise",
    "angiogram",
    "chest",
    "ct_noise",
    "insert_nodules",
    "lung_places",
    "write_dataset",
    "write_phantoms",
]
