# Everything that needs no GPU, with each toolkit that gemmlab supports.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        cuda: [12.8.1, 13.0.1]
    runs-on: ubuntu-latest
    container: nvidia/cuda:${{ matrix.cuda }}-devel-ubuntu24.04
    timeout-minutes: 60
    env:
      WERROR: 1
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make setup test
      - run: .ci/install-linters
      - run: make --keep-going lint
