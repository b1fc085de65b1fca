; An object and a float live across an invoke: the frame holds the one, and the landing pad ends it.
declare void @fill(ptr)
declare void @release(ptr) nounwind
declare i32 @__gxx_personality_v0(...)

define double @cleanup(double %x) personality ptr @__gxx_personality_v0 {
entry:
  %buffer = alloca [32 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %buffer)
  invoke void @fill(ptr %buffer) to label %filled unwind label %failed
filled:
  %first = load double, ptr %buffer
  %product = fmul double %x, %first
  call void @llvm.lifetime.end.p0(ptr %buffer)
  ret double %product
failed:
  %exception = landingpad { ptr, i32 } cleanup
  call void @release(ptr %buffer)
  resume { ptr, i32 } %exception
}
