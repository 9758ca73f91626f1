# Reviews the tests that each push changes. It builds nothing, and checks nothing out.
name: Review Tests # add this name to the list in issue-write.yml

on:
  pull_request:
    paths: ["*/test/**"]

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: OWNER/triage-bot@COMMIT # your copy of this repository, pinned
        with:
          mode: review
          comments: true # without it, the review is only in the job's summary
