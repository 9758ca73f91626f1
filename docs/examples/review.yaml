# Reviews the changed tests of each pull request that has the label. It builds nothing.
name: Review Tests # add this name to the list in issue-write.yml

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled]
    paths: ["*/test/**"]

permissions:
  contents: read
  pull-requests: read

jobs:
  review:
    if: >-
      github.repository_owner == 'llvm' &&
      contains(github.event.pull_request.labels.*.name, 'review-tests') &&
      (github.event.action != 'labeled' || github.event.label.name == 'review-tests')
    # Of the job, so that the run for another label cancels nothing.
    concurrency:
      group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: OWNER/triage-bot@COMMIT # your copy of this repository, pinned
        with:
          mode: review
          comments: true # without it, the review is only in the job's summary
