name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11"]
        include:
          - os: ubuntu-latest
            python: "3.13"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      PYTHONUTF8: "1" # for the files that the tests themselves write
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
        with:
          python: ${{ matrix.python }}
          extra: dev
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ runner.os }}-${{ hashFiles('app/skyloupe/inference/sam/weights.py') }}
      - name: Check style, types and layers
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: |
          ruff check
          ruff format --check
          mypy
          mypy --platform win32
          lint-imports
          desktop-file-validate packaging/skyloupe.desktop
      - run: skyloupe doctor
      - run: pytest

  set-up-on-windows:
    runs-on: windows-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          path: 测试 (R & D)
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - shell: cmd
        working-directory: 测试 (R & D)
        run: packaging\test.bat -m "not slow" <nul

  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux build runs only on systems at least as new as the one that made it.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
        with:
          python: "3.11"
          extra: bundle
      - run: python packaging/build_app.py --archive
      - name: Run it with no Python on the path
        run: |
          case $RUNNER_OS in
            Linux) xvfb-run --auto-servernum python packaging/smoke.py dist/skyloupe ;;
            macOS) python packaging/smoke.py dist/Skyloupe.app ;;
            Windows) python packaging/smoke.py dist/skyloupe ;;
          esac
      # Offering a build is distribution, which has conditions: see docs/installing.md.
      # One that holds CUDA is never offered.
      - uses: actions/upload-artifact@v4
        if: vars.UPLOAD_BUILDS == 'true' && hashFiles('dist/**/*cublas*') == ''
        with:
          name: skyloupe-${{ runner.os }}
          path: dist/skyloupe-*
          compression-level: 0
          if-no-files-found: error
