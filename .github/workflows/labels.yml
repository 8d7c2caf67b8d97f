name: Labels

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions: {}

jobs:
  release-notes:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - name: The release notes are made from this label
        env:
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          grep -qE '"release-notes:(breaking|feature|fix|internal)"' <<<"$LABELS" || {
            echo "::error::Add the label release-notes:breaking, :feature, :fix or :internal."
            exit 1
          }
