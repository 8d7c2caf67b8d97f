# Users pin this file's name as the signer of the index. Renaming it makes them refuse the index.
name: Marketplace

on:
  push:
    branches: [main]
    paths: ["marketplace/**"]
  pull_request:
    paths: ["marketplace/**"]
  workflow_dispatch:

permissions:
  contents: read

concurrency: marketplace-${{ github.ref }}

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -c constraints.txt .
      - run: python marketplace/build.py --check
      # Only before a merge: a release that has since vanished must not hold up a revocation.
      - if: github.event_name == 'pull_request'
        run: python marketplace/build.py --check --verify

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: verify
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -c constraints.txt sigstore
      - run: python -m sigstore sign marketplace/index.json
      - name: Attach the index and its signature to the release called marketplace
        run: |
          gh release view marketplace >/dev/null ||
            gh release create marketplace --latest=false --notes "The signed plugin index."
          gh release upload marketplace --clobber marketplace/index.json{,.sigstore.json}
