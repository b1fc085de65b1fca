; A value crosses a call only on the rare path, so only that path has a frame.
declare i64 @slow(i64)

define i64 @fast_path(i64 %x) {
entry:
  %cell = alloca i64
  store i64 %x, ptr %cell
  %small = icmp ult i64 %x, 100
  br i1 %small, label %done, label %rare, !prof !0
rare:
  %y = call i64 @slow(i64 %x)
  %sum = add i64 %x, %y
  store i64 %sum, ptr %cell
  br label %done
done:
  %result = load i64, ptr %cell
  ret i64 %result
}

!0 = !{!"branch_weights", i32 99, i32 1}
