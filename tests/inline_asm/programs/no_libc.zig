// Without a C library, Zig's `std` starts the process and its threads in naked functions, and makes its own system calls.
const std = @import("std");

threadlocal var own: u32 = 5;

fn work(result: *u32) void {
    own += 1;
    result.* = own;
}

pub fn main() !void {
    var result: u32 = 0;
    (try std.Thread.spawn(.{}, work, .{&result})).join();
    const room = try std.heap.page_allocator.alloc(u8, 100);
    const line = try std.fmt.bufPrint(room, "{d} {d}\n", .{ result, own });
    _ = std.os.linux.write(1, line.ptr, line.len);
}
