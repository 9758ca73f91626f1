"""SPARC."""

from triage_bot.targets.assembly import assembly

TARGETS = (assembly("SPARC", r"sparc\w*+", stack_frame=r"save %sp|add %sp, -"),)
