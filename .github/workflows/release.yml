name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  addon:
    strategy:
      matrix:
        # The older Ubuntu, because an addon needs a glibc at least as new as its builder's.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: npm run build
      - name: Load the addon
        run: node --input-type=module -e "import { loadAddon } from './extension/addon.ts'; const { problem } = loadAddon(); if (problem) throw new Error(problem);"
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.os }}
          path: native/*.node
          if-no-files-found: error

  package:
    needs: addon
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          path: native
          merge-multiple: true
      - name: Pack the addons built above
        run: npm pack --ignore-scripts
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: "*.tgz"
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" ./*.tgz --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
