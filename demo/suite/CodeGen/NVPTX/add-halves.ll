; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s

; Stale on purpose: the count of 16-bit registers is too high.
define i16 @add_halves(i16 %a, i16 %b) {
; CHECK-LABEL: add_halves(
; CHECK:       {
; CHECK-NEXT:    .reg .b16 %rs<6>;
; CHECK-NEXT:    .reg .b32 %r<2>;
; CHECK:         add.s16 %rs3, %rs1, %rs2;
; CHECK:         ret;
  %sum = add i16 %a, %b
  ret i16 %sum
}
