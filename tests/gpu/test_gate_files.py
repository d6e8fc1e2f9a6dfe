#!/usr/bin/env python3
"""`gemmlab gate` on two versions of a kernel file. It needs a quiet card."""

from test_kernel_entries import NN, SHORT, STORE
from user_runs import Run, run_all

run_all(
    {"once.cu": SHORT % (NN, STORE, 1), "thrice.cu": SHORT % (NN, STORE, 3)},
    [Run("gate once.cu thrice.cu --sizes 256", 1, says=("slower again when measured anew", "thrice"))],
)
