"""Use PyTorch's threads, fork, and import gcade only in the child."""

import json

from common import RECIPES, best, in_child, load, use_torch


def load_and_detect(recipe):
    return best(load(recipe))


use_torch()
print(json.dumps([in_child("fork", load_and_detect, recipe) for recipe in RECIPES]))
