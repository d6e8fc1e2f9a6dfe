# The GPU tests, the regression gate and the benchmark. docs/gate.md says how to set up the runner.
name: gpu

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gpu:
    # A fork's code never runs on the machine.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, gpu]
    # Two jobs on one card would time each other.
    concurrency:
      group: gpu
      cancel-in-progress: false
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for the merge base
          persist-credentials: false

      - run: make all gpu-tests

      - name: Fail if there is no GPU, where the tests would only skip
        run: build/gemmlab run --kernels best --types f32 --sizes 16

      - run: make test-gpu

      - name: Gate
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before || 'origin/main' }}
          ARGS: --markdown results/latest/gate.md --junit results/latest/gate.xml --json results/latest/gate.json
        run: |
          mkdir -p results/latest
          make regress

      - name: Summary
        if: ${{ !cancelled() && hashFiles('results/latest/gate.md') != '' }}
        run: cat results/latest/gate.md >> "$GITHUB_STEP_SUMMARY"

      - if: ${{ !cancelled() && hashFiles('build/gemmlab') != '' }}
        run: make bench

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: results/latest
