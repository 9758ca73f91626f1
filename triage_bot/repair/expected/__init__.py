"""Edits the `expected-*` comments of clang's `-verify` and MLIR's `-verify-diagnostics`."""
