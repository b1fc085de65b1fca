; The row's address leaves the loop, and the phis need no moves.
define i32 @row_sum(ptr %matrix, i64 %row, i64 %count) {
entry:
  br label %loop
loop:
  %column = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %place = getelementptr [100 x i32], ptr %matrix, i64 %row, i64 %column
  %item = load i32, ptr %place
  %more = add i32 %sum, %item
  %next = add i64 %column, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
