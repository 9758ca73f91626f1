; The driver's loop, for every target. It follows the script on standard input, step by step.
; script.py says what the steps are. Names after a dollar sign are filled in by driver.py.

@triage.step = internal global [4 x $word] zeroinitializer
@triage.position = internal global $word 0
@triage.signal_stack = internal global [$size x i8] zeroinitializer, align 16
@triage.stack_t = internal constant $stack_t
@triage.sigaction = internal constant $sigaction

declare $word @triage.syscall($word, ptr, $word, $word, $word, $word)
declare void @triage.scramble()
declare void @triage.enter()

define internal void @triage.read(ptr %to, $word %size) noinline nounwind optnone {
  %iovec = alloca { ptr, $word }
  store ptr %to, ptr %iovec
  %iov_len = getelementptr ptr, ptr %iovec, i32 1
  store $word %size, ptr %iov_len
  %at = load $word, ptr @triage.position
  call $word @triage.syscall($word 0, ptr %iovec, $word 1, $word %at, $word 0, $word $preadv)
  %next = add $word %at, %size
  store $word %next, ptr @triage.position
  ret void
}

define internal void @triage.report($word %kind, $word %number, ptr %address, $word %size) noinline nounwind optnone {
  store $word %kind, ptr @triage.step
  store ptr %address, ptr getelementptr ($word, ptr @triage.step, i32 1)
  store $word %size, ptr getelementptr ($word, ptr @triage.step, i32 2)
  store $word %number, ptr getelementptr ($word, ptr @triage.step, i32 3)
  call $word @triage.syscall($word 1, ptr @triage.step, $word $step_size, $word 0, $word 0, $word $write)
  call $word @triage.syscall($word 1, ptr %address, $word %size, $word 0, $word 0, $word $write)
  ret void
}

; The marks come first, as after any call. For SIGILL, the report holds the first bytes of the instruction.
define internal void @triage.on_signal($word %signal, ptr %siginfo, ptr %ucontext) noinline nounwind optnone {
  %number = and $word %signal, 255
  %si_addr = getelementptr { i32, i32, i32, ptr }, ptr %siginfo, i32 0, i32 3
  %given = load ptr, ptr %si_addr
  %pc = getelementptr i8, ptr %ucontext, i32 $pc_at
  %null = icmp eq ptr %given, null
  %place = select i1 %null, ptr %pc, ptr %si_addr
  %address = load ptr, ptr %place
  %illegal = icmp eq $word %number, $SIGILL
  %size = select i1 %illegal, $word 4, $word 0
  call void @triage.report($word $SAVE, $word 0, ptr $marks, $word $marks_size)
  call void @triage.report($word $SIGNAL, $word %number, ptr %address, $word %size)
  call $word @triage.syscall($word 0, ptr null, $word 0, $word 0, $word 0, $word $exit)
  ret void
}

define void @triage.main() noinline nounwind optnone "no-jump-tables"="true" {
  %stack_t = ptrtoint ptr @triage.stack_t to $word
  call $word @triage.syscall($word %stack_t, ptr null, $word 0, $word 0, $word 0, $word $sigaltstack)
  br label %next

next:
  store $word $EXIT, ptr @triage.step
  call void @triage.read(ptr @triage.step, $word $step_size)
  %kind = load $word, ptr @triage.step
  %address = load ptr, ptr getelementptr ($word, ptr @triage.step, i32 1)
  %size = load $word, ptr getelementptr ($word, ptr @triage.step, i32 2)
  %number = load $word, ptr getelementptr ($word, ptr @triage.step, i32 3)
  switch $word %kind, label %exit [
    $word $CATCH, label %catch
    $word $FORK, label %fork
    $word $LOAD, label %load
    $word $CALL, label %call
    $word $SAVE, label %save
    $word $SAVE_CALLS, label %save_calls
  ]

catch:
  call $word @triage.syscall($word %number, ptr @triage.sigaction, $word 0, $word $sigset_size, $word 0, $word $rt_sigaction)
  br label %next

fork:  ; 17 is SIGCHLD, for clone
  %child = call $word @triage.syscall($word 17, ptr null, $word 0, $word 0, $word 0, $word $fork)
  %in_child = icmp eq $word %child, 0
  br i1 %in_child, label %next, label %wait

wait:  ; 0 is P_ALL, and 4 is WEXITED
  call $word @triage.syscall($word 0, ptr null, $word 0, $word 4, $word 0, $word $waitid)
  call void @triage.report($word $FORK, $word 0, ptr @triage.step, $word 0)
  %position = load $word, ptr @triage.position
  %after_child = add $word %position, %size
  store $word %after_child, ptr @triage.position
  br label %next

load:
  call void @triage.read(ptr %address, $word %size)
  br label %next

call:  ; 2 is standard error, and 1 is ITIMER_VIRTUAL
  call $word @triage.syscall($word 2, ptr $label, $word %size, $word 0, $word 0, $word $write)
  call $word @triage.syscall($word 1, ptr $timer, $word 0, $word 0, $word 0, $word $setitimer)
  call void @triage.call($word %number)
  br label %next

save:
  call void @triage.report($word $SAVE, $word 0, ptr %address, $word %size)
  br label %next

save_calls:
  %length = load $word, ptr %address
  call void @triage.report($word $SAVE, $word 0, ptr %address, $word %length)
  br label %next

exit:
  call $word @triage.syscall($word 0, ptr null, $word 0, $word 0, $word 0, $word $exit)
  ret void
}
