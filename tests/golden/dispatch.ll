; A switch becomes a jump table, one call becomes a jump, and two choices share a comparison.
declare i32 @other(i32)

define i32 @dispatch(i32 %code, i32 %a, i32 %b) {
entry:
  switch i32 %code, label %done [
    i32 0, label %add
    i32 1, label %spread
    i32 2, label %call
    i32 3, label %add
    i32 4, label %spread
    i32 5, label %negate
  ]
add:
  %sum = add i32 %a, %b
  br label %done
spread:
  %less = icmp slt i32 %a, %b
  %high = select i1 %less, i32 %b, i32 %a
  %low = select i1 %less, i32 %a, i32 %b
  %distance = sub i32 %high, %low
  br label %done
call:
  %called = tail call i32 @other(i32 %a)
  br label %done
negate:
  %negated = sub i32 0, %a
  br label %done
done:
  %result = phi i32 [ 0, %entry ], [ %sum, %add ], [ %distance, %spread ], [ %called, %call ], [ %negated, %negate ]
  ret i32 %result
}
