name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # the judges are Debian 12's loaders and linkers
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2 # for the judges that come from conda-forge
      - run: .ci/run

  hosts:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install LLVM, which builds the fixtures # the Windows image has it
        if: runner.os == 'macOS'
        run: |
          brew install llvm@19 lld@19
          echo "$(brew --prefix llvm@19)/bin" >>"$GITHUB_PATH"
          echo "$(brew --prefix lld@19)/bin" >>"$GITHUB_PATH"
      - run: python scripts/dev.py pytest -n auto -m "not real_wheels" --ignore tests/judges/test_dyld.py

  dyld:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-15-intel, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python scripts/dev.py pytest tests/judges/test_dyld.py --basetemp "$RUNNER_TEMP/graphs"
      - name: Keep the graphs, with what was seen and predicted
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: graphs-${{ matrix.os }}
          path: ${{ runner.temp }}/graphs

  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          targets: markupsafe==3.0.2
          sarif: symscope.sarif
      - run: test -s symscope.sarif
        shell: bash
