#!/usr/bin/env python3
"""CuPy under `gemmlab exec`, against NumPy in f64."""

from exec_client import start_again_under_exec, taking
from user_runs import skip

start_again_under_exec("cupy")

import cupy  # noqa: E402
import numpy  # noqa: E402

if [int(part) for part in cupy.__version__.split(".")[:2]] >= [14, 3]:
    skip("this CuPy looks cuBLAS's functions up itself, where a preloaded library cannot stand in")

random = numpy.random.default_rng(1)
for dtype, limit in (("float32", 3e-6), ("float64", 1e-13)):
    for sizes in (((1100, 1300), (1300, 900)), ((20, 30, 17), (20, 17, 9))):
        for order in "CF":
            a, b = (random.standard_normal(size).astype(dtype, order=order) for size in sizes)
            with taking(1, f"{sizes} in {dtype}, order {order}"):
                found, wanted = (cupy.asarray(a) @ cupy.asarray(b)).get(), a.astype(float) @ b.astype(float)
                assert abs(found - wanted).max() <= limit * abs(wanted).max()
