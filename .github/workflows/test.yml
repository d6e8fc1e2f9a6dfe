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
        image: [12.4.1-devel-ubuntu22.04, 13.0.1-devel-ubuntu24.04]
    runs-on: ubuntu-latest
    container: nvidia/cuda:${{ matrix.image }}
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
