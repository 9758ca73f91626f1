name: triage-bot
description: >-
  After lit has run, regenerate the failing tests' checks with this job's build and prove the fix.
  Or, with no build, review the tests that a pull request changes. The result is uploaded for the
  triage-bot service, or for LLVM's issue-write workflow to post. Linux only.

inputs:
  mode:
    description: >-
      "triage" for lit's failures, or "review", which needs neither a checkout nor a build.
      "comment", in a job that waits for all others, writes their comment once more.
    default: triage
  reports:
    description: lit's xunit files or logs, one path or glob per line.
    default: build/test-results.*.xml
  build:
    description: The build tree that ran the tests.
    default: build
  checkout:
    description: The llvm-project checkout that it was built from.
    default: .
  advisor:
    description: The comment files of LLVM's premerge advisor, one path or glob per line.
    default: comments-*
  comments:
    description: >-
      "true" to upload the comment for LLVM's issue-write workflow, where there is no service.
      It needs the permission `pull-requests: read`.
    default: "false"
  llc:
    description: >-
      For "review": an installed llc, such as llc-22, with which changed assembly is run in the
      sandbox. The job must have bubblewrap, lld and qemu-user too.
    default: ""
  python:
    description: Python 3.11 or later, with pip.
    default: python3

# No step fails the job: the tests' own result is what counts. The last step reports ours.
runs:
  using: composite
  steps:
    # LLVM's runners have pip but no venv module, so the packages go in a plain folder.
    - name: Install triage-bot
      id: install
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
        MODE: ${{ inputs.mode }}
        COMMENTS: ${{ inputs.comments }}
      run: |
        case $MODE:$COMMENTS in
          review:* | comment:* | triage:true) list=requirements-github.txt ;;
          triage:*) list=requirements.txt ;;
          *) echo "triage-bot: the mode must be triage, review or comment, not $MODE" >&2; exit 1 ;;
        esac
        "$PYTHON" -c 'import sys; sys.version_info >= (3, 11) or sys.exit("triage-bot needs Python 3.11 or later")'
        packages=$RUNNER_TEMP/triage-bot-packages
        rm -rf "$packages"
        "$PYTHON" -m pip install --quiet --no-compile --target "$packages" \
          --require-hashes --only-binary :all: --requirement "$GITHUB_ACTION_PATH/action/$list"
        # Building a wheel would fetch setuptools, which no hash locks.
        cp -RL "$GITHUB_ACTION_PATH/triage_bot" "$packages"

    # No sandbox: this job has already run the pull request's code, and often cannot start one.
    - name: Triage
      id: triage
      if: steps.install.outcome == 'success' && inputs.mode == 'triage'
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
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
        export PYTHONPATH=$RUNNER_TEMP/triage-bot-packages${PYTHONPATH:+:$PYTHONPATH}
        export XDG_CACHE_HOME=$RUNNER_TEMP/triage-bot-cache  # no job reuses another's results
        "$PYTHON" -P -m triage_bot replay --no-sandbox \
          --checkout "$CHECKOUT" --build "$BUILD" --output-dir "$RUNNER_TEMP/triage-bot" \
          -- "${reports[@]}"

    - name: Upload the triage
      id: upload
      if: steps.triage.outcome == 'success'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: triage-bot (${{ runner.os }} ${{ runner.arch }})
        path: ${{ runner.temp }}/triage-bot
        if-no-files-found: ignore
        overwrite: true

    - name: Write this leg's part of the comment
      id: leg
      if: >-
        steps.install.outcome == 'success' && inputs.mode == 'triage' &&
        inputs.comments == 'true' && github.event_name == 'pull_request'
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
        CHECKOUT: ${{ inputs.checkout }}
        ADVISOR: ${{ inputs.advisor }}
        LEG: ${{ runner.os }} ${{ runner.arch }}
        JOB: ${{ github.job }}-${{ strategy.job-index }}
        STATUS: ${{ job.status }}
        ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: |
        shopt -s nullglob
        IFS=$'\n'
        # shellcheck disable=SC2206  # the globs are meant to expand
        advice=($ADVISOR)
        PYTHONPATH=$RUNNER_TEMP/triage-bot-packages "$PYTHON" -P -m triage_bot.cli.action triage \
          --folder "$RUNNER_TEMP/triage-bot" --parts "$RUNNER_TEMP/triage-bot-parts" \
          --checkout "$CHECKOUT" --leg "$LEG" --job "$JOB" --status "$STATUS" \
          --artifact-url "$ARTIFACT_URL" -- "${advice[@]}" >>"$GITHUB_OUTPUT"

    - name: Review
      id: review
      if: >-
        steps.install.outcome == 'success' && inputs.mode == 'review' &&
        github.event_name == 'pull_request'
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
        TRIAGE_GITHUB_TOKEN: ${{ github.token }}
        TRIAGE_GITHUB_API_URL: ${{ github.api_url }}
        PR: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
        LLC: ${{ inputs.llc }}
      run: |
        PYTHONPATH=$RUNNER_TEMP/triage-bot-packages "$PYTHON" -P -m triage_bot.cli.action review \
          --pr "$PR" --commit "$COMMIT" --llc "$LLC" --summary "$GITHUB_STEP_SUMMARY" \
          --folder "$RUNNER_TEMP/triage-bot-review" --parts "$RUNNER_TEMP/triage-bot-parts" \
          >>"$GITHUB_OUTPUT"

    - name: Upload the review
      id: upload-review
      if: steps.review.outcome == 'success'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: review by triage-bot
        path: ${{ runner.temp }}/triage-bot-review
        if-no-files-found: ignore
        overwrite: true

    # Each job's part has a name of its own, so none is lost. The comment has one name for all.
    - name: Upload this job's part
      id: upload-part
      if: >-
        inputs.comments == 'true' &&
        (steps.leg.outcome == 'success' || steps.review.outcome == 'success')
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: part-${{ inputs.mode }}-${{ runner.arch }}-${{ github.job }}-${{ strategy.job-index }}-triage-bot
        path: ${{ steps.leg.outputs.part || steps.review.outputs.part }}
        overwrite: true

    - name: Download all parts
      id: download
      if: >-
        steps.upload-part.outcome == 'success' ||
        (steps.install.outcome == 'success' && inputs.mode == 'comment' &&
        github.event_name == 'pull_request')
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true
      with:
        pattern: "*-triage-bot"
        merge-multiple: true
        path: ${{ runner.temp }}/triage-bot-parts

    - name: Write the comment
      id: comment
      if: steps.download.outcome == 'success'
      shell: bash
      continue-on-error: true
      env:
        MODE: ${{ inputs.mode }}
        PYTHON: ${{ inputs.python }}
        TRIAGE_GITHUB_TOKEN: ${{ github.token }}
        TRIAGE_GITHUB_API_URL: ${{ github.api_url }}
        PR: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/write-comment"

    - name: Upload the comment
      id: upload-comment
      if: steps.comment.outputs.upload == 'true'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: workflow-args-triage-bot
        path: ${{ runner.temp }}/triage-bot-comment
        overwrite: true

    # Another job may have uploaded its part, and its comment, between our download and our upload.
    - name: Download all parts again
      id: download-again
      if: steps.upload-part.outcome == 'success'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true
      with:
        pattern: "*-triage-bot"
        merge-multiple: true
        path: ${{ runner.temp }}/triage-bot-parts

    - name: Write the comment again
      id: comment-again
      if: steps.download-again.outcome == 'success'
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ inputs.python }}
        TRIAGE_GITHUB_TOKEN: ${{ github.token }}
        TRIAGE_GITHUB_API_URL: ${{ github.api_url }}
        PR: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/write-comment"

    - name: Upload the comment again
      id: upload-comment-again
      if: steps.comment-again.outputs.upload == 'true'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      continue-on-error: true
      with:
        name: workflow-args-triage-bot
        path: ${{ runner.temp }}/triage-bot-comment
        overwrite: true

    - name: Report failed steps
      shell: bash
      continue-on-error: true
      env:
        OUTCOMES: |
          ${{ steps.install.outcome }} Install triage-bot
          ${{ steps.triage.outcome }} Triage
          ${{ steps.upload.outcome }} Upload the triage
          ${{ steps.leg.outcome }} Write this leg's part of the comment
          ${{ steps.review.outcome }} Review
          ${{ steps.upload-review.outcome }} Upload the review
          ${{ steps.upload-part.outcome }} Upload this job's part
          ${{ inputs.mode == 'comment' && steps.download.outcome || '' }} Download all parts
          ${{ inputs.mode == 'comment' && steps.comment.outcome || '' }} Write the comment
          ${{ inputs.mode == 'comment' && steps.upload-comment.outcome || '' }} Upload the comment
          ${{ steps.download-again.outcome }} Download all parts again
          ${{ steps.comment-again.outcome }} Write the comment again
          ${{ steps.upload-comment-again.outcome }} Upload the comment again
      run: |
        while read -r outcome step; do
          if [ "$outcome" = failure ]; then
            echo "::warning title=triage-bot::The step \"$step\" failed."
            echo "triage-bot: the step \"$step\" failed. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
          fi
        done <<<"$OUTCOMES"
