; The driver's loop, for every target. It follows the script on standard input, step by step.
; script.py says what the steps are. Names after a dollar sign are filled in by driver.py.

%triage.step = type { i64, i64, i64, i64 }

@triage.step = internal global %triage.step zeroinitializer
@triage.position = internal global i64 0
@triage.signal_stack = internal global [131072 x i8] zeroinitializer, align 16
@triage.stack_t = internal constant { ptr, i64, i64 } { ptr @triage.signal_stack, i64 0, i64 131072 }
; SA_SIGINFO | SA_ONSTACK | SA_RESTORER
@triage.sigaction = internal constant { ptr, i64, i64, i64 } { ptr @triage.on_signal, i64 201326596, i64 0, i64 0 }
@triage.itimerval = internal constant [4 x i64] [i64 0, i64 0, i64 $seconds, i64 0]
@triage.functions = external global [0 x { ptr, ptr }]

declare i64 @triage.syscall(i64, i64, ptr, i64, i64, i64)
declare void @triage.scramble()
declare void @triage.enter()

define internal void @triage.read(ptr %to, i64 %size) noinline nounwind optnone {
  %at = load i64, ptr @triage.position
  call i64 @triage.syscall(i64 $pread, i64 0, ptr %to, i64 %size, i64 %at, i64 0)
  %next = add i64 %at, %size
  store i64 %next, ptr @triage.position
  ret void
}

define internal void @triage.report(i64 %kind, i64 %number, ptr %address, i64 %size) noinline nounwind optnone {
  store i64 %kind, ptr @triage.step
  store ptr %address, ptr getelementptr (i64, ptr @triage.step, i64 1)
  store i64 %size, ptr getelementptr (i64, ptr @triage.step, i64 2)
  store i64 %number, ptr getelementptr (i64, ptr @triage.step, i64 3)
  call i64 @triage.syscall(i64 $write, i64 1, ptr @triage.step, i64 32, i64 0, i64 0)
  call i64 @triage.syscall(i64 $write, i64 1, ptr %address, i64 %size, i64 0, i64 0)
  ret void
}

; For SIGILL, the report holds the first bytes of the instruction.
define internal void @triage.on_signal(i32 %signal, ptr %siginfo) noinline nounwind optnone {
  %number = zext i32 %signal to i64
  %si_addr = getelementptr i8, ptr %siginfo, i64 16
  %address = load ptr, ptr %si_addr
  %illegal = icmp eq i32 %signal, 4
  %one = zext i1 %illegal to i64
  %size = shl i64 %one, 2
  call void @triage.report(i64 $SIGNAL, i64 %number, ptr %address, i64 %size)
  call i64 @triage.syscall(i64 $exit, i64 0, ptr null, i64 0, i64 0, i64 0)
  ret void
}

define void @triage.main() noinline nounwind optnone {
  %stack_t = ptrtoint ptr @triage.stack_t to i64
  call i64 @triage.syscall(i64 $sigaltstack, i64 %stack_t, ptr null, i64 0, i64 0, i64 0)
  br label %next

next:
  store i64 $EXIT, ptr @triage.step
  call void @triage.read(ptr @triage.step, i64 32)
  %kind = load i64, ptr @triage.step
  %address = load ptr, ptr getelementptr (i64, ptr @triage.step, i64 1)
  %size = load i64, ptr getelementptr (i64, ptr @triage.step, i64 2)
  %number = load i64, ptr getelementptr (i64, ptr @triage.step, i64 3)
  switch i64 %kind, label %exit [
    i64 $CATCH, label %catch
    i64 $FORK, label %fork
    i64 $LOAD, label %load
    i64 $CALL, label %call
    i64 $SAVE, label %save
    i64 $SAVE_CALLS, label %save_calls
  ]

catch:
  call i64 @triage.syscall(i64 $sigaction, i64 %number, ptr @triage.sigaction, i64 0, i64 8, i64 0)
  br label %next

fork:  ; 17 is SIGCHLD
  %child = call i64 @triage.syscall(i64 $clone, i64 17, ptr null, i64 0, i64 0, i64 0)
  %in_child = icmp eq i64 %child, 0
  br i1 %in_child, label %next, label %wait

wait:
  call i64 @triage.syscall(i64 $wait4, i64 -1, ptr null, i64 0, i64 0, i64 0)
  call void @triage.report(i64 $FORK, i64 0, ptr @triage.step, i64 0)
  %position = load i64, ptr @triage.position
  %after_child = add i64 %position, %size
  store i64 %after_child, ptr @triage.position
  br label %next

load:
  call void @triage.read(ptr %address, i64 %size)
  br label %next

call:  ; 1 is ITIMER_VIRTUAL
  call i64 @triage.syscall(i64 $setitimer, i64 1, ptr @triage.itimerval, i64 0, i64 0, i64 0)
  %entry = getelementptr { ptr, ptr }, ptr @triage.functions, i64 %number
  %function = load ptr, ptr %entry
  store ptr %function, ptr inttoptr (i64 $target to ptr)
  %second = getelementptr ptr, ptr %entry, i64 1
  %caller = load ptr, ptr %second
  call void %caller()
  br label %next

save:
  call void @triage.report(i64 $SAVE, i64 0, ptr %address, i64 %size)
  br label %next

save_calls:
  %length = load i64, ptr %address
  call void @triage.report(i64 $SAVE, i64 0, ptr %address, i64 %length)
  br label %next

exit:
  call i64 @triage.syscall(i64 $exit, i64 0, ptr null, i64 0, i64 0, i64 0)
  ret void
}
