# The GPU tests, the regression gate and the benchmark. docs/gate.md says how to set up the runner.
name: gpu

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      base:
        description: The commit to compare with. HEAD accepts a slowdown

permissions:
  contents: read
  actions: read # to find the last commit that passed

jobs:
  gpu:
    # A fork's code never runs on the machine.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, gpu]
    # A runner takes one job at a time, so the jobs queue for its card. A concurrency group would cancel some.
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

      # A push is compared with the last commit that passed, so a run that was cancelled hides nothing.
      - id: passed
        if: github.event_name != 'pull_request'
        uses: actions/github-script@v7
        with:
          result-encoding: string
          script: |
            const { data } = await github.rest.actions.listWorkflowRuns({
              ...context.repo, workflow_id: 'gpu.yml', branch: 'main', status: 'success', per_page: 100,
            });
            return data.workflow_runs.filter(run => run.event !== 'pull_request').map(run => run.head_sha).join(' ');

      - name: Gate
        env:
          CHOSEN: ${{ inputs.base || github.event.pull_request.base.sha }}
          EARLIER: ${{ steps.passed.outputs.result }} ${{ github.event.before }}
          ARGS: --markdown results/latest/gate.md --junit results/latest/gate.xml --json results/latest/gate.json
        run: |
          mkdir -p results/latest
          read -ra earlier <<<"$EARLIER"
          BASE=${CHOSEN:-$(scripts/gate_base.sh "${earlier[@]}")} make regress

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
