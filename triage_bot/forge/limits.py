"""What we download of a run. What an archive may hold is in parsers/limits.py."""

MAX_DOWNLOAD_BYTES = 256 << 20  # one artifact or job log
MAX_DOWNLOADS = 12  # of each kind, per run; the pull request's own workflow decides how many exist
MAX_CLAIMS_BYTES = 64 << 20  # the CI step's triage.json
