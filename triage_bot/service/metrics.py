"""Prometheus metrics. Those of jobs come from the database, so they cover every worker."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from triage_bot.service.job import Lack
from triage_bot.storage.database import Engine
from triage_bot.storage.deliveries import count_waiting
from triage_bot.storage.jobs import count_degraded, count_outcomes, unfinished_jobs
from triage_bot.storage.workers import list_workers


class Metrics(Collector):
    def __init__(self, engine: Engine, inbox: Engine) -> None:
        self._engine = engine
        self._inbox = inbox
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self.deliveries = Counter(
            "triage_deliveries", "Webhook deliveries", ["result"], registry=self._registry
        )
        self.answer_seconds = Histogram(
            "triage_webhook_seconds", "Time to answer a delivery", registry=self._registry
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        waiting = count_waiting(self._inbox)
        yield GaugeMetricFamily("triage_deliveries_waiting", "Stored, not yet queued", waiting)
        workers = len(list_workers(self._engine, alive=True))
        yield GaugeMetricFamily("triage_workers", "Workers with a fresh heartbeat", workers)
        now = datetime.now(UTC)
        oldest = min(unfinished_jobs(self._engine).values(), default=now)
        yield GaugeMetricFamily(
            "triage_oldest_unfinished_job_seconds", "Its age, or 0", (now - oldest).total_seconds()
        )
        since = now - timedelta(days=1)
        outcomes = count_outcomes(self._engine, since)
        yield _counts("triage_jobs", "Jobs of the last 24 hours", "outcome", outcomes)
        degraded = {lack.value: 0 for lack in Lack} | count_degraded(self._engine, since)
        yield _counts("triage_degraded_jobs", "Those with a partial result", "lacks", degraded)


def _counts(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
