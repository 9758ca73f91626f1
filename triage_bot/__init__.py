"""Triage of FileCheck failures in llvm-project."""
