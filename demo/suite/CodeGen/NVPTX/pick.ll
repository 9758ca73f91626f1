; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s

; Stale on purpose: the checks lack the predicate register's declaration.
define i32 @pick(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: pick(
; CHECK:       {
; CHECK-NEXT:    .reg .b32 %r<6>;
; CHECK:         selp.b32
  %small = icmp ult i32 %a, 7
  %mixed = xor i32 %b, %c
  %picked = select i1 %small, i32 %mixed, i32 %a
  ret i32 %picked
}
