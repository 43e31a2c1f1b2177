"""How often, and how quickly, the pendigits test digits are reconstructed."""

import argparse
import time
from pathlib import Path

import numpy as np

import sigpath as sp
from harness import duration, header, row

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="pendigits.tes, from doi:10.24432/C5MG6K")
    digits = np.loadtxt(parser.parse_args().file, delimiter=",")[:, :-1].reshape(-1, 8, 2)
    header(f"{len(digits)} digits", "depth", "every term matches", "median time")
    for depth in range(1, 6):
        matches, seconds = 0, []
        for signature in sp.signature(digits, depth):
            start = time.perf_counter()
            matches += sp.reconstruct(signature, 2, depth).matched.all()
            seconds.append(time.perf_counter() - start)
        row(depth, matches, duration(float(np.median(seconds))))
