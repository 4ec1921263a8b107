"""Read each scan given, detect with both models, and count the most threads that there were beside the host's own."""

import json
import os
import sys
import threading

from common import RECIPES, load

most, finished = 0, threading.Event()


def watch():
    global most
    while not finished.wait(0.0005):
        most = max(most, len(os.listdir("/proc/self/task")) - 2)  # noqa: PTH208


watcher = threading.Thread(target=watch)
watcher.start()
try:
    import gcade

    for path in sys.argv[2:]:
        gcade.read_volume(path)
    scan = gcade.read_volume("scan.nii.gz")
    for recipe in RECIPES[: int(sys.argv[1])]:
        load(recipe).analyse(scan.to_sitk(), region=gcade.Volume(scan.array < 0, scan.geometry)).likelihood()
finally:
    finished.set()
print(json.dumps(most))
