; RUN: echo 'add r1, 2' | FileCheck %s
; CHECK: add r1, 2
