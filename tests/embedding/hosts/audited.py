"""Import, read, train, detect and evaluate, and list the connections, processes and writes that Python sees."""

import json
import os
import sys
from pathlib import Path

OUTWARD = ("socket.", "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "urllib.")
TARGET = {"open": 0, "os.mkdir": 0, "os.truncate": 0, "os.rename": 1, "os.link": 1, "os.symlink": 1}
outward, written = [], set()


def audit(event, arguments):
    if event.startswith(OUTWARD):
        outward.append(f"{event} {arguments}")
    elif event in TARGET and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        path = arguments[TARGET[event]]
        if not isinstance(path, int):
            written.add(str(Path(os.fsdecode(path)).absolute()))


sys.addaudithook(audit)

import gcade  # noqa: E402

recipe, output = sys.argv[1:]
data, settings = gcade.Dataset.open("data"), json.loads(Path("settings.json").read_text())[recipe]
gcade.train(data, recipe, settings=settings).save(output)
detector = gcade.Detector.load(output)
gcade.evaluate(data, {case.name: detector.detect(gcade.read_volume(case.image).to_sitk()) for case in data.cases})
print(json.dumps({"outward": outward, "written": sorted(written)}))
