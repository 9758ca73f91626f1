"""Webhook, jobs and schedules."""
