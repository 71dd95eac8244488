name: Set up Skyloupe
description: Installs Python, Qt's system libraries and Skyloupe.

inputs:
  python:
    description: The version of Python.
    required: true
  extra:
    description: Which of Skyloupe's extras to install.
    required: true
  torch-index:
    description: PyTorch's index of CPU builds. Without it, Linux gets a CUDA build of several GB.
    default: ""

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
    - name: Install torch for the CPU
      if: runner.os == 'Linux' && inputs.torch-index != ''
      shell: bash
      env:
        TORCH_INDEX: ${{ inputs.torch-index }}
      run: python -m pip install --index-url "$TORCH_INDEX" torch torchvision
    - name: Make room for CUDA
      if: runner.os == 'Linux' && inputs.torch-index == '' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
    - name: Install Skyloupe
      shell: bash
      env:
        EXTRA: ${{ inputs.extra }}
      run: python -m pip install --no-cache-dir ".[$EXTRA]"
