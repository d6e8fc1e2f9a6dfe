#!/usr/bin/env python3
"""CuPy under `gemmlab exec`, against NumPy in f64."""

import sys

from exec_client import failures, start_again_under_exec, taking

start_again_under_exec("cupy")

import cupy  # noqa: E402
import numpy  # noqa: E402

random = numpy.random.default_rng(1)
for dtype, limit in (("float32", 3e-6), ("float64", 1e-13)):
    for sizes in (((1100, 1300), (1300, 900)), ((20, 30, 17), (20, 17, 9))):
        for order in "CF":
            a, b = (random.standard_normal(size).astype(dtype, order=order) for size in sizes)
            with taking(1, f"{sizes} in {dtype}, order {order}"):
                found, wanted = (cupy.asarray(a) @ cupy.asarray(b)).get(), a.astype(float) @ b.astype(float)
                assert abs(found - wanted).max() <= limit * abs(wanted).max()
sys.exit(len(failures) > 0)
