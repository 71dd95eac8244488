name: Set up Skyloupe
description: Installs Python, Qt's system libraries and Skyloupe.

inputs:
  python:
    description: The version of Python.
    required: true
  extra:
    description: Which of Skyloupe's extras to install.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
    - name: Install system packages
      if: runner.os == 'Linux'
      shell: bash
      run: |
        bash packaging/setup.sh --system-only
        sudo apt-get update -qq
        sudo apt-get install -qq desktop-file-utils xvfb
    - name: Install the torch that fits the machine
      shell: bash
      working-directory: models
      run: python -m skyloupe_models.install_torch
    - name: Install Skyloupe
      shell: bash
      env:
        EXTRA: ${{ inputs.extra }}
      run: python -m pip install --no-cache-dir ".[$EXTRA]"
