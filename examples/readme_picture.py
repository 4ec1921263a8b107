"""Draw the README's picture: what the demo's detector finds in the first of its unseen chest phantoms.

gcade demo -o demo
python examples/readme_picture.py demo docs/findings.png
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

import gcade
from gcade.report.planes import GREEN, ORANGE

SHOWN, SLAB_MM, WINDOW_HU = 4, 5.0, (-950, 550)


def draw_slab(axes: Axes, scan: gcade.Volume, finding: gcade.Finding, colour: str) -> None:
    """An axial maximum-intensity slab through the finding, in millimetres. A phantom's axes are the patient's."""
    geometry = scan.geometry
    z, reach = round(geometry.world_to_index(finding.center_mm)[0]), round(SLAB_MM / 2 / geometry.spacing_mm[2])
    slab = scan.array[max(z - reach, 0) : z + reach + 1].max(axis=0)
    (left, top, _), (right, bottom, _) = geometry.index_to_world([(0, -0.5, -0.5), (0, *np.subtract(slab.shape, 0.5))])
    black, white = WINDOW_HU
    axes.imshow(slab, "gray", vmin=black, vmax=white, extent=(left, right, bottom, top), interpolation="bicubic")
    axes.add_patch(Circle(finding.center_mm[:2], finding.diameter_mm / 2 + 3, fill=False, color=colour, linewidth=2))
    axes.set_axis_off()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("demo", type=Path, help="a folder written by gcade demo")
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()

    case = gcade.Dataset.open(options.demo / "test").cases[0]
    scan, nodules = case.read_volume(), case.read_lesions()
    findings = [one for one in gcade.Detector.load(options.demo / "model.gcade").detect(scan) if one.passes][:SHOWN]

    figure = Figure(figsize=(3.2 * len(findings), 3.05), dpi=100, facecolor="black")
    row = figure.subplots(1, len(findings), squeeze=False)[0]
    figure.subplots_adjust(left=0.005, right=0.995, bottom=0.12, top=0.9, wspace=0.02)
    figure.text(0.012, 0.91, "Synthetic chest phantom", color="silver", fontsize=13)
    for axes, finding in zip(row, findings, strict=True):
        hit = any(nodule.in_sphere(np.array([finding.center_mm]))[0] for nodule in nodules)
        colour, verdict = (GREEN, "nodule") if hit else (ORANGE, "false positive")
        draw_slab(axes, scan, finding, colour)
        label = f"{verdict}, {finding.diameter_mm:.0f} mm, p = {finding.probability:.3f}"
        axes.set_title(label, y=-0.12, color=colour, fontsize=14)
    figure.savefig(options.picture)
    Image.open(options.picture).convert("RGB").quantize(96).save(options.picture, optimize=True)


if __name__ == "__main__":
    main()
