"""An interpreter for LLVM IR, written from LangRef."""
