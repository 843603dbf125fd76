name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - name: Check the tag against the chart and the changelog
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -xF "version: $version" charts/mooring/Chart.yaml
          awk -v version="$version" '/^## / { on = $2 == version; next } on' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          grep -q . "$RUNNER_TEMP/notes.md"
      - uses: ./.github/actions/setup
      - name: make test
        run: .ci/run
      - run: make package
      - name: Gather the release's files
        run: |
          mkdir -p release/assets
          cp "$RUNNER_TEMP/notes.md" release
          cp dist/*.tar.gz dist/*.tgz dist/SHA256SUMS dist/clusterctl/*/"$GITHUB_REF_NAME"/* release/assets
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  # Apart, so that no dependency's build script runs with the right to write.
  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file notes.md assets/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
