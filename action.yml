name: triage-bot
description: >-
  After lit has run, regenerate the failing tests' checks with this job's build, prove the fix, and
  upload it for the triage-bot service or for LLVM's issue-write workflow to post. Linux only.

inputs:
  reports:
    description: lit's xunit files or logs, one path or glob per line.
    default: build/test-results.*.xml
  build:
    description: The build tree that ran the tests.
    default: build
  checkout:
    description: The llvm-project checkout that it was built from.
    default: .
  comments:
    description: >-
      "true" to upload the comment for LLVM's issue-write workflow, where there is no service.
      Set it in one job only. It needs the permission `pull-requests: read`.
    default: "false"
  python:
    description: Python 3.11 or later, with its venv module.
    default: python3

# No step fails the job: the tests' own result is what counts.
runs:
  using: composite
  steps:
    - name: Install triage-bot
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/triage-bot-venv"
        "$RUNNER_TEMP/triage-bot-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # No sandbox: this job has already run the pull request's code, and often cannot start one.
    - name: Triage
      shell: bash
      continue-on-error: true
      env:
        REPORTS: ${{ inputs.reports }}
        BUILD: ${{ inputs.build }}
        CHECKOUT: ${{ inputs.checkout }}
      run: |
        shopt -s nullglob
        IFS=$'\n'
        # shellcheck disable=SC2206  # the globs are meant to expand
        reports=($REPORTS)
        if [ "${#reports[@]}" = 0 ]; then
          echo "triage-bot: no test results to triage"
          exit 0
        fi
        "$RUNNER_TEMP/triage-bot-venv/bin/triage-bot" replay --no-sandbox \
          --checkout "$CHECKOUT" --build "$BUILD" --output-dir "$RUNNER_TEMP/triage-bot" \
          -- "${reports[@]}"

    - name: Upload the triage
      id: upload
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: triage-bot (${{ runner.os }} ${{ runner.arch }})
        path: ${{ runner.temp }}/triage-bot
        if-no-files-found: ignore
        overwrite: true

    - name: Write the comment
      if: inputs.comments == 'true' && github.event_name == 'pull_request'
      shell: bash
      continue-on-error: true
      env:
        TRIAGE_GITHUB_TOKEN: ${{ github.token }}
        TRIAGE_GITHUB_API_URL: ${{ github.api_url }}
        PR: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
        REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: |
        comments=$("$RUNNER_TEMP/triage-bot-venv/bin/python" -P -m triage_bot.cli.comments \
          "$RUNNER_TEMP/triage-bot/triage.json" --repo "$GITHUB_REPOSITORY" --pr "$PR" \
          --commit "$COMMIT" --report-url "$REPORT_URL") || comments='[]'
        printf '%s\n' "$comments" >"$RUNNER_TEMP/comments-triage-bot"

    - name: Upload the comment
      if: inputs.comments == 'true' && github.event_name == 'pull_request'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: workflow-args-triage-bot
        path: ${{ runner.temp }}/comments-triage-bot
        overwrite: true
