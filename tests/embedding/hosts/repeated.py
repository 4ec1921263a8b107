"""Detect in ten rounds, and give the bytes that a detection adds to the C heap and to resident memory."""

import ctypes
import gc
import json
import mmap
import sys
from pathlib import Path

import numpy as np
from common import load

import gcade

libc = ctypes.CDLL(None)


class MallInfo2(ctypes.Structure):
    _fields_ = [("sizes", ctypes.c_size_t * 10)]


def in_use():
    gc.collect()
    sys._clear_type_cache()  # it keeps the names that extension modules look up
    libc.mallinfo2.restype = MallInfo2
    sizes = libc.mallinfo2().sizes
    mapped, allocated = sizes[4], sizes[7]
    return mapped + allocated, int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def growth(rounds, count, keep):
    """The median passes over Python's own tables, which grow once in a long while."""
    sizes, kept = [in_use()], []
    for _ in range(rounds):
        for _ in range(count):
            kept.extend(detector.detect(crop.copy(), geometry=scan.geometry)[:keep])
        sizes.append(in_use())
    return (np.median(np.diff(sizes, axis=0), axis=0) / count).tolist()


detector, count, scan = load(sys.argv[1]), int(sys.argv[2]) // 10, gcade.read_volume("scan.nii.gz")
center = scan.geometry.world_to_index(detector.detect(scan)[0].center_mm).round().astype(int)
crop = scan.array[tuple(slice(max(middle - 6, 0), middle + 6) for middle in center)]
gc.freeze()
print(json.dumps({"plain": growth(10, count, 0), "keeping a finding": growth(3, 10, 1)}))
