# Untested: this workflow has been linted but has never run, and nothing has been built on Windows or macOS.
name: Build

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  executable:
    name: ${{ matrix.system }}, ${{ matrix.edition }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux build needs a system at least as new as the one that made it.
          - { system: ubuntu-22.04, edition: cpu, python: bin/python }
          - { system: ubuntu-22.04, edition: cuda, python: bin/python }
          - { system: windows-2022, edition: cpu, python: Scripts/python }
          - { system: macos-15, edition: cpu, python: bin/python }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os != 'Windows'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y xvfb xdotool
      - if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - name: Make room on the runner
        if: matrix.edition == 'cuda'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: python start.py package --edition ${{ matrix.edition }}
      - run: dist/work/${{ matrix.edition }}-environment/${{ matrix.python }} packaging/smoke.py dist/MedTL
      - name: Install and remove the Debian package
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -y ./dist/*.deb
          medtl models
          sudo apt-get remove -y "$(dpkg-deb --field dist/*.deb Package)"
      - name: Run the installer
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process (Get-Item dist/*-setup.exe) /S -Wait
          & "$env:LOCALAPPDATA\Programs\MedTL\medtl.exe" models
      - uses: actions/upload-artifact@v4
        with:
          name: MedTL-${{ matrix.edition }}-${{ runner.os }}
          path: dist/MedTL-*
          compression-level: 0

  wheel:
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y xvfb xdotool
      - run: python -c "import start, sys; sys.exit(start.install_qt_libraries() or 0)"
      - name: Install from the wheel and from git, and use each
        run: |
          python -m pip wheel --no-deps --wheel-dir dist .
          python -m venv "$RUNNER_TEMP/venv"
          for source in dist/*.whl "git+file://$PWD"; do
            "$RUNNER_TEMP/venv/bin/pip" install "$source"
            "$RUNNER_TEMP/venv/bin/python" packaging/smoke.py "$RUNNER_TEMP/venv/bin/medtl"
            "$RUNNER_TEMP/venv/bin/pip" uninstall --yes medtl
          done
      - uses: actions/upload-artifact@v4
        with:
          name: MedTL-wheel
          path: dist/*.whl
