# A premerge workflow with triage-bot's CI step. In a workflow of your own, add only the Triage step
# and the last job.
name: CI Checks

on:
  pull_request:
  push:
    branches: [main] # optional: tells the service directly what fails on main

permissions:
  contents: read
  pull-requests: read # only for `comments: true`

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  linux:
    name: Build and Test Linux${{ endsWith(matrix.runs-on, '-arm') && ' AArch64' || '' }}
    if: github.repository_owner == 'llvm'
    strategy:
      fail-fast: false
      matrix:
        runs-on: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runs-on }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 2

      # Your own build, which has lit write build/test-results.*.xml.
      - name: Build and test
        run: ./.ci/build-and-test.sh

      - name: Upload the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: Premerge Artifacts (Linux ${{ runner.arch }})
          path: build/test-results.*.xml
          retention-days: 5

      # After a pass too, so that an earlier comment shrinks to one line.
      - name: Triage
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        uses: OWNER/triage-bot@COMMIT # your copy of this repository, pinned
        with:
          comments: true # leave this out if you run the service

  # Leave this out too if you run the service.
  comment:
    needs: [linux] # every other job, since the comment is posted only when all have ended
    if: >-
      !cancelled() && github.repository_owner == 'llvm' && github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
      - uses: OWNER/triage-bot@COMMIT
        with:
          mode: comment
