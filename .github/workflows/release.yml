# Every installed DeepCode pins this file's name as the signer of its updates. Never rename it.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

concurrency: release-${{ github.ref }}

env:
  TAG: ${{ github.ref_name }}

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: read
    outputs:
      version: ${{ steps.stamp.outputs.version }}
      channel: ${{ steps.stamp.outputs.channel }}
      mandatory: ${{ steps.stamp.outputs.mandatory }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: python -m pip install -c constraints.txt .
      - id: stamp
        run: python packaging/stamp.py --committed "$TAG" >>"$GITHUB_OUTPUT"
      - name: Write the notes and the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh pr list --state merged --limit 5000 --json number,title,labels,mergeCommit \
            >"$RUNNER_TEMP/pulls.json"
          mkdir dist
          python packaging/notes.py "$TAG" "$RUNNER_TEMP/pulls.json" | tee dist/NOTES.md >>"$GITHUB_STEP_SUMMARY"
          cp CHANGELOG.md dist/
      - name: Build the sdist, and the wheel from it
        run: python -m uv build --build-constraints constraints.txt
      - name: Build the VS Code extension
        env:
          VERSION: ${{ steps.stamp.outputs.version }}
        run: |
          make vscode
          cp editors/vscode/dist/deepcode.vsix "dist/deepcode-$VERSION.vsix"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/*
          if-no-files-found: error

  app:
    needs: build
    strategy:
      matrix:
        os: [macos-latest, macos-15-intel, ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    environment: signing
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - run: python -m pip install -c constraints.txt dist/*.whl
      - name: Build the app
        run: |
          python -m uv python install --no-bin 3.13
          python packaging/app.py "$TAG" \
            --python "$(python -m uv python find --managed-python --no-project 3.13)" \
            --wheel-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG/$(basename dist/*.whl)"
      - name: Sign and notarise it
        if: runner.os == 'macOS'
        env:
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_APP_SPECIFIC_PASSWORD: ${{ secrets.APPLE_APP_SPECIFIC_PASSWORD }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          CSC_LINK: ${{ secrets.CSC_LINK }}
          CSC_KEY_PASSWORD: ${{ secrets.CSC_KEY_PASSWORD }}
        run: |
          : "${CSC_LINK:?is not set. See docs/releasing.md}"
          keychain="$RUNNER_TEMP/signing.keychain-db" certificate="$RUNNER_TEMP/signing.p12"
          password=$(openssl rand -hex 24)
          trap 'rm -f "$certificate"; security delete-keychain "$keychain"' EXIT
          base64 --decode <<<"$CSC_LINK" >"$certificate"
          security create-keychain -p "$password" "$keychain"
          security set-keychain-settings -t 10800 "$keychain"
          security unlock-keychain -p "$password" "$keychain"
          security import "$certificate" -k "$keychain" -P "$CSC_KEY_PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain"
          xcrun notarytool store-credentials notary --keychain "$keychain" \
            --apple-id "$APPLE_ID" --password "$APPLE_APP_SPECIFIC_PASSWORD" --team-id "$APPLE_TEAM_ID"
          python packaging/dmg.py "$TAG" --keychain "$keychain"
      - name: Start it, and see that this leaves its signature whole
        if: runner.os == 'macOS'
        run: |
          dist/DeepCode.app/Contents/MacOS/DeepCode --help
          dist/DeepCode.app/Contents/Resources/python/bin/deepcode plugin list
          codesign --verify --strict dist/DeepCode.app
      - uses: actions/upload-artifact@v4
        with:
          name: app-${{ matrix.os }}
          path: dist/DeepCode-*
          if-no-files-found: error

  # Signing comes after the approval: a signature is all that an installed DeepCode asks for.
  publish:
    needs: [test, build, app]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: production
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -c constraints.txt sigstore
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Sign every file, and verify it as users will
        run: |
          mv dist/NOTES.md .
          files=(dist/*)
          python -m sigstore sign "${files[@]}"
          python -m sigstore verify identity "${files[@]}" \
            --cert-identity "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/.github/workflows/release.yml@$GITHUB_REF" \
            --cert-oidc-issuer https://token.actions.githubusercontent.com
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: DeepCode ${{ needs.build.outputs.version }}${{ needs.build.outputs.mandatory == 'true' && ' (mandatory)' || '' }}
          PRERELEASE: ${{ needs.build.outputs.channel != 'stable' }}
        run: |
          gh release create "$TAG" dist/* --verify-tag --title "$TITLE" --notes-file NOTES.md \
            --prerelease="$PRERELEASE"

  changelog:
    needs: [build, publish]
    if: needs.build.outputs.channel == 'stable'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - name: Propose the new changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git switch -c "changelog/$TAG"
          cp dist/CHANGELOG.md .
          git add CHANGELOG.md
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Add $TAG to the changelog"
          git push origin "changelog/$TAG"
          gh pr create --head "changelog/$TAG" --label release-notes:internal \
            --title "Add $TAG to the changelog" --body "Written by the release workflow."
