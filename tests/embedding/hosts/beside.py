"""Use gcade and the other libraries in the order given, then detect in each of the ways given."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from common import RECIPES, best, in_child, load, use_sklearn, use_torch


def best_of_each(detectors):
    return [best(detector) for detector in detectors]


def in_threads():
    fresh = [load(recipe) for recipe in RECIPES]  # so that the threads also race to load the network
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(best_of_each, [fresh] * 3)
    return first if others == [first] * 2 else "threads differ"


WAYS = {
    "plain": lambda: best_of_each(detectors),
    "threads": in_threads,
    "fork": lambda: in_child("fork", best_of_each, detectors),
    "spawn": lambda: in_child("spawn", best_of_each, detectors),
}

if __name__ == "__main__":
    order, *ways = sys.argv[1:]
    if order == "gcade first":
        best(load("auto"))
    before = use_torch(), use_sklearn()
    import torch

    def state():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), torch.is_grad_enabled()

    own = state()
    detectors = [load(recipe) for recipe in RECIPES]
    found = {way: WAYS[way]() for way in ways}
    kept = state() == own
    print(json.dumps({"found": found, "torch kept": kept, "others work": (use_torch(), use_sklearn()) == before}))
