name: Set up
description: Installs Rust, Go and micromamba, and restores the caches.
runs:
  using: composite
  steps:
    - name: Install the Rust of rust-toolchain.toml
      shell: bash
      run: |
        rustup toolchain install
        echo "CARGO_TARGET_DIR=$GITHUB_WORKSPACE/target" >>"$GITHUB_ENV"
    - uses: Swatinem/rust-cache@v2
    - uses: actions/setup-go@v6
      with:
        go-version-file: tests/lab/cluster-api/go.mod
        cache-dependency-path: "**/go.sum"
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - uses: actions/cache@v4
      with:
        path: ~/.cache/mooring/tools
        key: tools-${{ github.job }}-${{ hashFiles('tests/lab/src/tools.rs', 'tests/**/go.sum') }}
    - name: Fetch CAPV's files for the compatibility tests
      shell: bash
      run: |
        tests/fetch-capv "$RUNNER_TEMP/capv"
        echo "MOORING_CAPV_DIR=$RUNNER_TEMP/capv" >>"$GITHUB_ENV"
