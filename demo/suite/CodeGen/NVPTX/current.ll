; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s

define void @nothing() {
; CHECK-LABEL: nothing(
; CHECK:         ret;
  ret void
}
