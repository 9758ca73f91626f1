"""What we take from GitHub, and how slowly. What an archive may hold is in parsers/limits.py."""

from datetime import timedelta

ARTIFACT_LIFE = timedelta(days=5)  # as premerge sets it
MAX_DOWNLOAD_BYTES = 256 << 20  # one artifact or job log
MAX_DOWNLOADS = 12  # of each kind, per run; the pull request's own workflow decides how many exist
MAX_JSON_BYTES = 64 << 20  # the CI step's triage.json, or the advisor's comments
# A download that stays below this speed for this long is given up, to free its job's slot.
MIN_BYTES_PER_SECOND = 16 << 10
STALL_SECONDS = 10
ANSWER_SECONDS = 30  # for one whole answer of the API; GitHub itself gives up after 10
GIT_STALL_SECONDS = 60  # longer, since git's server is silent while it packs
