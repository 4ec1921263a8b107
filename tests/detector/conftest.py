from functools import cache

import pytest

import gcade
from gcade.phantoms import chest, write_dataset
from small import SETTINGS


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("phantoms") / "train", "chest", 8, seed=0, size=0.4)


@pytest.fixture(scope="session")
def trained(phantoms):
    return cache(lambda recipe: gcade.train(phantoms, recipe, settings=SETTINGS[recipe], threads=2))


@pytest.fixture(params=["auto", "paper"])
def detector(request, trained):
    return trained(request.param)


@pytest.fixture(scope="session")
def unseen():
    return chest(99, size=0.4, lesions=2)
