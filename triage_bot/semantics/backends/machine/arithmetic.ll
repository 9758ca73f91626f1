; What the routines of library.py compute with. It adds, compares and shifts by constants, which no
; back end turns into a call. Each function is made for one integer type, which ends its name.
;
; A number is { negative, NaN, exponent, significand }, and its size is significand * 2^exponent.
; Infinity has an exponent near 2^20 and zero one near -2^20, so they seldom need a case of their own.
; The significand has over twice the format's precision. A bit that is shifted out sets its lowest bit.

; Moves the first bit of the significand to the second highest place.
define internal $number @soft.normal.$int($number %n) #0 {
entry:
  %given = extractvalue $number %n, 3
  %given.exponent = extractvalue $number %n, 2
  %full = icmp slt $int %given, 0
  %carry = zext i1 %full to i32
  %first = call $int @soft.shift_out.$int($int %given, i32 %carry)
  %first.exponent = add i32 %given.exponent, %carry
  br label %loop
loop:
  %bits = phi $int [ %first, %entry ], [ %doubled, %loop ]
  %exponent = phi i32 [ %first.exponent, %entry ], [ %lower, %loop ]
  %doubled = shl $int %bits, 1
  %lower = sub i32 %exponent, 1
  %again = icmp sgt $int %doubled, 0
  br i1 %again, label %loop, label %end
end:
  %scaled = insertvalue $number %n, i32 %exponent, 2
  %r = insertvalue $number %scaled, $int %bits, 3
  ret $number %r
}

define internal $int @soft.shift_out.$int($int %given, i32 %count) #0 {
entry:
  br label %loop
loop:
  %bits = phi $int [ %given, %entry ], [ %next, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %half = lshr $int %bits, 1
  %lost = and $int %bits, 1
  %next = or $int %half, %lost
  %fewer = sub i32 %left, 1
  %asked = icmp sgt i32 %left, 0
  %changes = icmp ne $int %half, 0
  %again = and i1 %asked, %changes
  br i1 %again, label %loop, label %end
end:
  ret $int %bits
}

; To a multiple of 2^unit. The table has a bit that says whether to round up, for each value of
; these four: negative, odd, the first bit dropped, any later one.
define internal $number @soft.round.$int($number %n, i32 %unit, i32 %table) #0 {
  %negative = extractvalue $number %n, 0
  %exponent = extractvalue $number %n, 2
  %bits = extractvalue $number %n, 3
  %distance = sub i32 %unit, %exponent
  %count = sub i32 %distance, 2
  %is_multiple = icmp slt i32 %count, 0
  br i1 %is_multiple, label %same, label %rounds
same:
  ret $number %n
rounds:
  %quarters = call $int @soft.shift_out.$int($int %bits, i32 %count)
  %low = trunc $int %quarters to i3
  %three = zext i3 %low to i32
  %eight = select i1 %negative, i32 8, i32 0
  %index = or i32 %three, %eight
  %entry = lshr i32 %table, %index
  %up = trunc i32 %entry to i1
  %one = zext i1 %up to $int
  %down = lshr $int %quarters, 2
  %rounded = add $int %down, %one
  %scaled = insertvalue $number %n, i32 %unit, 2
  %r = insertvalue $number %scaled, $int %rounded, 3
  ret $number %r
}

define internal $number @soft.unpack.$int.$format($encoded %x) #0 {
  %negative = icmp slt $encoded %x, 0
  %wide = zext $encoded %x to $int
  %size = and $int %wide, $magnitude
  %nan = icmp ugt $int %size, $infinity
  %high = lshr $int %size, $fraction_bits
  %field = trunc $int %high to i32
  %fraction = and $int %size, $fraction
  %denormal = icmp eq i32 %field, 0
  %hidden = select i1 %denormal, $int 0, $int $hidden_bit
  %low = or $int %fraction, %hidden
  %bits = shl $int %low, $spare_bits
  %biased = select i1 %denormal, i32 1, i32 %field
  %finite = add i32 %biased, $unbias
  %infinite = icmp eq i32 %field, $last_field
  %nonzero = select i1 %infinite, i32 1048576, i32 %finite
  %zero = icmp eq $int %size, 0
  %exponent = select i1 %zero, i32 -1048576, i32 %nonzero
  %r = call $number @soft.number.$int(i1 %negative, i1 %nan, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $encoded @soft.pack.$int.$format($number %given) #0 {
  %n = call $number @soft.normal.$int($number %given)
  $n
  %last = add i32 %n.exponent, $spare_bits
  %unit = call i32 @llvm.smax.i32(i32 %last, i32 $least_unit)
  %rounded = call $number @soft.round.$int($number %n, i32 %unit, i32 $to_even)
  %bits = extractvalue $number %rounded, 3
  %above = sub i32 %unit, $least_unit
  %field = call i32 @llvm.smin.i32(i32 %above, i32 $last_field)
  %wide = zext i32 %field to $int
  %placed = shl $int %wide, $fraction_bits
  %sum = add $int %placed, %bits
  %capped = call $int @llvm.umin.$int($int %sum, $int $infinity)
  %size = select i1 %n.zero, $int 0, $int %capped
  %unsigned = select i1 %n.nan, $int $quiet_nan, $int %size
  %sign = select i1 %n.negative, $int $sign, $int 0
  %all = or $int %unsigned, %sign
  %r = trunc $int %all to $encoded
  ret $encoded %r
}

define internal $number @soft.number.$int(i1 %negative, i1 %nan, i32 %exponent, $int %bits) #0 {
  %one = insertvalue $number poison, i1 %negative, 0
  %two = insertvalue $number %one, i1 %nan, 1
  %three = insertvalue $number %two, i32 %exponent, 2
  %all = insertvalue $number %three, $int %bits, 3
  %r = call $number @soft.normal.$int($number %all)
  ret $number %r
}

define internal $number @soft.add.$int($number %a, $number %b) #0 {
  $a
  $b
  %distance = sub i32 %a.exponent, %b.exponent
  %back = sub i32 0, %distance
  %exponent = call i32 @llvm.smax.i32(i32 %a.exponent, i32 %b.exponent)
  %x = call $int @soft.shift_out.$int($int %a.bits, i32 %back)
  %y = call $int @soft.shift_out.$int($int %b.bits, i32 %distance)
  %opposite = xor i1 %a.negative, %b.negative
  %less = icmp ult $int %x, %y
  %large = select i1 %less, $int %y, $int %x
  %small = select i1 %less, $int %x, $int %y
  %sum = add $int %large, %small
  %difference = sub $int %large, %small
  %bits = select i1 %opposite, $int %difference, $int %sum
  %of_large = select i1 %less, i1 %b.negative, i1 %a.negative
  %of_zero = and i1 %a.negative, %b.negative
  %zero = icmp eq $int %bits, 0
  %negative = select i1 %zero, i1 %of_zero, i1 %of_large
  %infinities = and i1 %a.infinite, %b.infinite
  %invalid = and i1 %infinities, %opposite
  %given = or i1 %a.nan, %b.nan
  %nan = or i1 %given, %invalid
  %r = call $number @soft.number.$int(i1 %negative, i1 %nan, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $number @soft.sub.$int($number %a, $number %b) #0 {
  %negative = extractvalue $number %b, 0
  %positive = xor i1 %negative, true
  %negated = insertvalue $number %b, i1 %positive, 0
  %r = call $number @soft.add.$int($number %a, $number %negated)
  ret $number %r
}

; Exact, so that fma rounds once.
define internal $number @soft.mul.$int($number %a, $number %b) #0 {
entry:
  $a
  $b
  br label %loop
loop:
  %sum = phi $int [ 0, %entry ], [ %bits, %loop ]
  %x = phi $int [ %a.bits, %entry ], [ %half, %loop ]
  %y = phi $int [ %b.bits, %entry ], [ %doubled, %loop ]
  %doubled = shl $int %y, 1
  %set = icmp slt $int %doubled, 0
  %term = select i1 %set, $int %x, $int 0
  %bits = add $int %sum, %term
  %half = lshr $int %x, 1
  %again = icmp ne $int %doubled, 0
  br i1 %again, label %loop, label %end
end:
  %both = add i32 %a.exponent, %b.exponent
  %exponent = add i32 %both, $point
  %negative = xor i1 %a.negative, %b.negative
  %zero = or i1 %a.zero, %b.zero
  %infinite = or i1 %a.infinite, %b.infinite
  %invalid = and i1 %zero, %infinite
  %given = or i1 %a.nan, %b.nan
  %nan = or i1 %given, %invalid
  %r = call $number @soft.number.$int(i1 %negative, i1 %nan, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $number @soft.fma.$int($number %a, $number %b, $number %c) #0 {
  %product = call $number @soft.mul.$int($number %a, $number %b)
  %r = call $number @soft.add.$int($number %product, $number %c)
  ret $number %r
}

; Long division of two significands, with `count` places after the point. Gives the quotient's low
; bits and twice the remainder.
define internal { $int, $int } @soft.long_division.$int($int %a, $int %b, i32 %count) #0 {
entry:
  br label %loop
loop:
  %before = phi $int [ 0, %entry ], [ %quotient, %loop ]
  %rest = phi $int [ %a, %entry ], [ %doubled, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %fits = icmp uge $int %rest, %b
  %taken = select i1 %fits, $int %b, $int 0
  %remainder = sub $int %rest, %taken
  %doubled = shl $int %remainder, 1
  %digit = zext i1 %fits to $int
  %moved = shl $int %before, 1
  %quotient = or $int %moved, %digit
  %fewer = sub i32 %left, 1
  %again = icmp sgt i32 %left, 0
  br i1 %again, label %loop, label %end
end:
  %one = insertvalue { $int, $int } poison, $int %quotient, 0
  %r = insertvalue { $int, $int } %one, $int %doubled, 1
  ret { $int, $int } %r
}

define internal $number @soft.div.$int($number %a, $number %b) #0 {
  $a
  $b
  %pair = call { $int, $int } @soft.long_division.$int($int %a.bits, $int %b.bits, i32 $point)
  %quotient = extractvalue { $int, $int } %pair, 0
  %rest = extractvalue { $int, $int } %pair, 1
  %inexact = icmp ne $int %rest, 0
  %lost = zext i1 %inexact to $int
  %bits = or $int %quotient, %lost
  %distance = sub i32 %a.exponent, %b.exponent
  %exponent = sub i32 %distance, $point
  %negative = xor i1 %a.negative, %b.negative
  %zeros = and i1 %a.zero, %b.zero
  %infinities = and i1 %a.infinite, %b.infinite
  %invalid = or i1 %zeros, %infinities
  %given = or i1 %a.nan, %b.nan
  %nan = or i1 %given, %invalid
  %r = call $number @soft.number.$int(i1 %negative, i1 %nan, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $number @soft.fmod.$int($number %a, $number %b) #0 {
  $a
  $b
  %invalid = or i1 %a.infinite, %b.zero
  %given = or i1 %a.nan, %b.nan
  %nan = or i1 %given, %invalid
  %distance = sub i32 %a.exponent, %b.exponent
  %smaller = icmp slt i32 %distance, 0
  %plain = or i1 %nan, %smaller
  br i1 %plain, label %same, label %divides
same:
  %itself = insertvalue $number %a, i1 %nan, 1
  ret $number %itself
divides:
  %pair = call { $int, $int } @soft.long_division.$int($int %a.bits, $int %b.bits, i32 %distance)
  %bits = extractvalue { $int, $int } %pair, 1
  %exponent = sub i32 %b.exponent, 1
  %r = call $number @soft.number.$int(i1 %a.negative, i1 false, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $number @soft.sqrt.$int($number %a) #0 {
entry:
  $a
  %odd = and i32 %a.exponent, 1
  %square = call $int @soft.shift_out.$int($int %a.bits, i32 %odd)
  %top = shl $int 1, $point
  br label %loop
loop:
  %rest = phi $int [ %square, %entry ], [ %remainder, %loop ]
  %before = phi $int [ 0, %entry ], [ %root, %loop ]
  %bit = phi $int [ %top, %entry ], [ %lower, %loop ]
  %trial = add $int %before, %bit
  %fits = icmp uge $int %rest, %trial
  %taken = select i1 %fits, $int %trial, $int 0
  %remainder = sub $int %rest, %taken
  %digit = select i1 %fits, $int %bit, $int 0
  %half = lshr $int %before, 1
  %root = add $int %half, %digit
  %lower = lshr $int %bit, 2
  %again = icmp ne $int %lower, 0
  br i1 %again, label %loop, label %end
end:
  %inexact = icmp ne $int %remainder, 0
  %lost = zext i1 %inexact to $int
  %doubled = shl $int %root, 1
  %bits = or $int %doubled, %lost
  %even = add i32 %a.exponent, %odd
  %halved = ashr i32 %even, 1
  %exponent = sub i32 %halved, 1
  %invalid = select i1 %a.zero, i1 false, i1 %a.negative
  %nan = or i1 %a.nan, %invalid
  %r = call $number @soft.number.$int(i1 %a.negative, i1 %nan, i32 %exponent, $int %bits)
  ret $number %r
}

define internal $number @soft.ldexp.$int($number %a, i32 %power) #0 {
  %given = extractvalue $number %a, 2
  %above = call i32 @llvm.smax.i32(i32 %power, i32 -65536)
  %within = call i32 @llvm.smin.i32(i32 %above, i32 65536)
  %exponent = add i32 %given, %within
  %r = insertvalue $number %a, i32 %exponent, 2
  ret $number %r
}

define internal $number @soft.frexp.$int($number %a, ptr %to) #0 {
  $a
  %places = add i32 $point, 1
  %power = add i32 %a.exponent, %places
  %special = or i1 %a.zero, %a.infinite
  %stored = select i1 %special, i32 0, i32 %power
  store i32 %stored, ptr %to, align 1
  %exponent = sub i32 %a.exponent, %stored
  %r = insertvalue $number %a, i32 %exponent, 2
  ret $number %r
}

define internal $int @soft.to_integer.$int($number %given, i32 %table) #0 {
  %n = call $number @soft.round.$int($number %given, i32 0, i32 %table)
  $n
  %back = sub i32 0, %n.exponent
  %bits = call $int @soft.shift_out.$int($int %n.bits, i32 %back)
  %count = call i32 @llvm.smin.i32(i32 %n.exponent, i32 128)
  %size = call $int @soft.shl.$int($int %bits, i32 %count)
  %negated = sub $int 0, %size
  %r = select i1 %n.negative, $int %negated, $int %size
  ret $int %r
}

; shl, lshr and ashr
define internal $int @soft.$shift.$int($int %a, i32 %count) #0 {
entry:
  br label %loop
loop:
  %r = phi $int [ %a, %entry ], [ %next, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %next = $shift $int %r, 1
  %fewer = sub i32 %left, 1
  %again = icmp sgt i32 %left, 0
  br i1 %again, label %loop, label %end
end:
  ret $int %r
}

define internal i32 @soft.leading_zeros.$int($int %a) #0 {
entry:
  br label %loop
loop:
  %bits = phi $int [ %a, %entry ], [ %half, %loop ]
  %r = phi i32 [ $width, %entry ], [ %fewer, %loop ]
  %half = lshr $int %bits, 1
  %fewer = sub i32 %r, 1
  %again = icmp ne $int %bits, 0
  br i1 %again, label %loop, label %end
end:
  ret i32 %r
}

define internal $int @soft.product.$int($int %a, $int %b) #0 {
entry:
  br label %loop
loop:
  %sum = phi $int [ 0, %entry ], [ %r, %loop ]
  %x = phi $int [ %a, %entry ], [ %doubled, %loop ]
  %y = phi $int [ %b, %entry ], [ %half, %loop ]
  %odd = trunc $int %y to i1
  %term = select i1 %odd, $int %x, $int 0
  %r = add $int %sum, %term
  %doubled = shl $int %x, 1
  %half = lshr $int %y, 1
  %again = icmp ne $int %half, 0
  br i1 %again, label %loop, label %end
end:
  ret $int %r
}

; The quotient and the remainder
define internal { $int, $int } @soft.udivmod.$int($int %a, $int %b) #0 {
entry:
  br label %loop
loop:
  %rest = phi $int [ 0, %entry ], [ %remainder, %loop ]
  %bits = phi $int [ %a, %entry ], [ %quotient, %loop ]  ; the dividend moves out, the quotient in
  %left = phi i32 [ $width, %entry ], [ %fewer, %loop ]
  %top = icmp slt $int %bits, 0
  %next = zext i1 %top to $int
  %doubled = shl $int %rest, 1
  %longer = or $int %doubled, %next
  %fits = icmp uge $int %longer, %b
  %taken = select i1 %fits, $int %b, $int 0
  %remainder = sub $int %longer, %taken
  %digit = zext i1 %fits to $int
  %moved = shl $int %bits, 1
  %quotient = or $int %moved, %digit
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %fewer, 0
  br i1 %again, label %loop, label %end
end:
  %one = insertvalue { $int, $int } poison, $int %quotient, 0
  %r = insertvalue { $int, $int } %one, $int %remainder, 1
  ret { $int, $int } %r
}

define internal { $int, $int } @soft.divmod.$int($int %a, $int %b) #0 {
  %x = call $int @llvm.abs.$int($int %a, i1 false)
  %y = call $int @llvm.abs.$int($int %b, i1 false)
  %pair = call { $int, $int } @soft.udivmod.$int($int %x, $int %y)
  %quotient = extractvalue { $int, $int } %pair, 0
  %remainder = extractvalue { $int, $int } %pair, 1
  %signs = xor $int %a, %b
  %opposite = icmp slt $int %signs, 0
  %negative = icmp slt $int %a, 0
  %quotient.negated = sub $int 0, %quotient
  %remainder.negated = sub $int 0, %remainder
  %first = select i1 %opposite, $int %quotient.negated, $int %quotient
  %second = select i1 %negative, $int %remainder.negated, $int %remainder
  %one = insertvalue { $int, $int } poison, $int %first, 0
  %r = insertvalue { $int, $int } %one, $int %second, 1
  ret { $int, $int } %r
}

; The result in libm.py's table. Where there is none, the arguments are added.
define internal i64 @soft.look_up.$int(ptr %table, i64 %function, i64 %a, i64 %b) #0 {
entry:
  br label %loop
loop:
  %at = phi ptr [ %table, %entry ], [ %next, %other ]
  %left = phi i32 [ 255, %entry ], [ %fewer, %other ]
  %at.a = getelementptr i64, ptr %at, i32 1
  %at.b = getelementptr i64, ptr %at, i32 2
  %known = load i64, ptr %at
  %free = icmp eq i64 %known, 0
  br i1 %free, label %add, label %compare
compare:
  %known.a = load i64, ptr %at.a
  %known.b = load i64, ptr %at.b
  %same.function = icmp eq i64 %known, %function
  %same.a = icmp eq i64 %known.a, %a
  %same.b = icmp eq i64 %known.b, %b
  %same.both = and i1 %same.a, %same.b
  %same = and i1 %same.function, %same.both
  br i1 %same, label %end, label %other
other:
  %next = getelementptr i64, ptr %at, i32 4
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %left, 0
  br i1 %again, label %loop, label %end
add:
  store i64 %function, ptr %at
  store i64 %a, ptr %at.a
  store i64 %b, ptr %at.b
  br label %end
end:
  %at.result = getelementptr i64, ptr %at, i32 3
  %r = load i64, ptr %at.result
  ret i64 %r
}

; memmove, which serves for memcpy too
define internal void @soft.move.$int(ptr %a, ptr %b, $int %size) #0 {
entry:
  %forwards = icmp ult ptr %a, %b
  br label %test
test:
  %i = phi $int [ 0, %entry ], [ %next, %step ]
  %done = icmp eq $int %i, %size
  br i1 %done, label %end, label %step
step:
  %next = add $int %i, 1
  %from_end = sub $int %size, %next
  %at = select i1 %forwards, $int %i, $int %from_end
  %from = getelementptr i8, ptr %b, $int %at
  %byte = load i8, ptr %from
  %to = getelementptr i8, ptr %a, $int %at
  store volatile i8 %byte, ptr %to
  br label %test
end:
  ret void
}

define internal void @soft.set.$int(ptr %a, i32 %value, $int %size) #0 {
entry:
  %byte = trunc i32 %value to i8
  br label %test
test:
  %i = phi $int [ 0, %entry ], [ %next, %step ]
  %done = icmp eq $int %i, %size
  br i1 %done, label %end, label %step
step:
  %next = add $int %i, 1
  %to = getelementptr i8, ptr %a, $int %i
  store volatile i8 %byte, ptr %to
  br label %test
end:
  ret void
}

define internal i32 @soft.compare.$int(ptr %a, ptr %b, $int %size) #0 {
entry:
  br label %test
test:
  %i = phi $int [ 0, %entry ], [ %next, %step ]
  %done = icmp eq $int %i, %size
  br i1 %done, label %end, label %step
step:
  %next = add $int %i, 1
  %left = getelementptr i8, ptr %a, $int %i
  %right = getelementptr i8, ptr %b, $int %i
  %x = load i8, ptr %left
  %y = load i8, ptr %right
  %less = icmp ult i8 %x, %y
  %order = select i1 %less, i32 -1, i32 1
  %same = icmp eq i8 %x, %y
  br i1 %same, label %test, label %end
end:
  %r = phi i32 [ 0, %test ], [ %order, %step ]
  ret i32 %r
}
