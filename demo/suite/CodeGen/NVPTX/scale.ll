; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s --check-prefix=SM70

; Stale on purpose: the register count, and the number of the difference.
define i32 @scale(i32 %a, i32 %b) {
; SM70-LABEL: scale(
; SM70:       {
; SM70-NEXT:    .reg .b32 %r<7>;
; SM70:         mul.lo.s32 [[PRODUCT:%r[0-9]+]], {{%r[0-9]+}}, [[B:%r[0-9]+]];
; SM70-NEXT:    sub.s32 %r6, [[PRODUCT]], [[B]];
; SM70-NEXT:    st.param.b32 {{.*}}, %r6;
; SM70-NOT:     mul
  %product = mul i32 %a, %b
  %less = sub i32 %product, %b
  ret i32 %less
}
