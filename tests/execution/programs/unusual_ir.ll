; Valid IR that optimised C seldom gives: odd block orders, repeated edges, dead code and dirty upper bits.
@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define i64 @use_before_definition(i64 %x) {
  br label %define
use:
  %sum = add i64 %double, 1
  ret i64 %sum
define:
  %double = shl i64 %x, 1
  br label %use
}

define i64 @repeated_edges(i64 %x) {
entry:
  %odd = trunc i64 %x to i1
  br i1 %odd, label %choose, label %choose
choose:
  %y = phi i64 [%x, %entry], [%x, %entry]
  switch i64 %y, label %join [i64 1, label %join  i64 2, label %other  i64 3, label %join]
other:
  switch i64 %y, label %join []
join:
  %z = phi i64 [10, %choose], [10, %choose], [10, %choose], [%y, %other]
  ret i64 %z
}

define i64 @dead_code(i64 %x) {
entry:
  br i1 true, label %join, label %never
never:
  unreachable
orphan:
  %itself = add i64 %itself, 1
  br i1 poison, label %orphan, label %join
join:
  %y = phi i64 [%x, %entry], [%itself, %orphan]
  %unused = phi i64 [undef, %entry], [poison, %orphan]
  ret i64 %y
}

define i64 @swap_in_a_self_loop(i64 %x) {
entry:
  br label %loop
loop:
  %a = phi i64 [%x, %entry], [%b, %loop]
  %b = phi i64 [100, %entry], [%a, %loop]
  %going = phi i1 [true, %entry], [%more, %loop]
  %count = phi i8 [250, %entry], [%next, %loop]
  %next = add i8 %count, 3
  %more = icmp ugt i8 %next, 100
  br i1 %going, label %loop, label %done
done:
  %difference = sub i64 %a, %b
  ret i64 %difference
}

define i64 @dirty_upper_bits(i64 %x) {
  %table = alloca [4 x i64]
  store [4 x i64] [i64 5, i64 6, i64 7, i64 8], ptr %table
  %last = getelementptr i64, ptr %table, i64 3
  %bit = trunc i64 %x to i1
  %byte = trunc i64 %x to i8
  %word = trunc i64 %x to i32
  %back = or i8 %byte, -4
  %step = ashr i8 %back, 1
  %place = getelementptr i64, ptr %last, i8 %step
  %loaded = load i64, ptr %place
  %chosen = select i1 %bit, i64 %loaded, i64 1000
  %shifted = lshr i8 %byte, 1
  %quotient = udiv i8 %shifted, 3
  %real = uitofp i8 %quotient to double
  %whole = fptosi double %real to i64
  %wide = zext i32 %word to i64
  %mask = sext i1 %bit to i64
  %s1 = add i64 %chosen, %whole
  %s2 = add i64 %s1, %wide
  %s3 = xor i64 %s2, %mask
  ret i64 %s3
}

define i64 @constant_operands(i64 %x) {
  %sum = add i64 3, 4
  %less = icmp slt i64 5, %x
  %known = icmp ult i32 -1, 2
  %from = sub i64 0, %x
  %bit = shl i64 1, %sum
  %chosen = select i1 %less, i64 %from, i64 %bit
  %kept = select i1 %known, i64 undef, i64 %chosen
  %frozen = freeze i64 undef
  %nothing = sub i64 %frozen, %frozen
  %result = add i64 %kept, %nothing
  ret i64 %result
}

define {i64, {i8, double}} @aggregate_phi(i64 %x) {
entry:
  %small = icmp ult i64 %x, 3
  br i1 %small, label %build, label %join
build:
  %made = insertvalue {i64, {i8, double}} {i64 0, {i8, double} {i8 1, double 2.0}}, i64 %x, 0
  br label %join
join:
  %result = phi {i64, {i8, double}} [%made, %build], [zeroinitializer, %entry]
  ret {i64, {i8, double}} %result
}

; The address keeps these expressions from being folded. It is a multiple of 4.
@word = global i32 0, align 4
define i64 @constant_lanes() {
  %low = extractelement <2 x i32> shufflevector (<2 x i32> bitcast (i64 ptrtoint (ptr @word to i64) to <2 x i32>), <2 x i32> <i32 7, i32 9>, <2 x i32> <i32 3, i32 0>), i32 0
  %long = extractelement <4 x i32> shufflevector (<2 x i32> bitcast (i64 ptrtoint (ptr @word to i64) to <2 x i32>), <2 x i32> <i32 7, i32 9>, <4 x i32> <i32 3, i32 0, i32 2, i32 1>), i32 2
  %set = extractelement <2 x i32> insertelement (<2 x i32> bitcast (i64 ptrtoint (ptr @word to i64) to <2 x i32>), i32 500, i64 1), i32 1
  %bits = and i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (ptr @word to i64) to <2 x i32>), i32 0), 3
  %s1 = mul i32 %low, %long
  %s2 = add i32 %s1, %set
  %s3 = add i32 %s2, %bits
  %wide = zext i32 %s3 to i64
  ret i64 %wide
}

; Partial inlining leaves one function with the addresses of another's blocks, earlier or later in the module.
define i64 @chooses_early(i1 %which) {
  %to = select i1 %which, ptr blockaddress(@dispatches, %one), ptr blockaddress(@dispatches, %two)
  %result = call i64 @dispatches(ptr %to)
  ret i64 %result
}

define i64 @dispatches(ptr %to) {
  indirectbr ptr %to, [label %one, label %two]
one:
  ret i64 111
two:
  ret i64 222
}

define void @all(i64 %x) {
  %odd = trunc i64 %x to i1
  %early = call i64 @chooses_early(i1 %odd)
  call void @show(i64 %early)
  %late = call i64 @dispatches(ptr blockaddress(@dispatches, %two))
  call void @show(i64 %late)
  %lanes = call i64 @constant_lanes()
  call void @show(i64 %lanes)
  %a = call i64 @use_before_definition(i64 %x)
  call void @show(i64 %a)
  %b = call i64 @repeated_edges(i64 %x)
  call void @show(i64 %b)
  %c = call i64 @dead_code(i64 %x)
  call void @show(i64 %c)
  %d = call i64 @swap_in_a_self_loop(i64 %x)
  call void @show(i64 %d)
  %e = call i64 @dirty_upper_bits(i64 %x)
  call void @show(i64 %e)
  %f = call i64 @constant_operands(i64 %x)
  call void @show(i64 %f)
  %pair = call {i64, {i8, double}} @aggregate_phi(i64 %x)
  %g = extractvalue {i64, {i8, double}} %pair, 0
  call void @show(i64 %g)
  ret void
}

define i32 @main() {
  call void @all(i64 1)
  call void @all(i64 2)
  call void @all(i64 -2)
  call void @all(i64 81985529216486895)
  ret i32 0
}
