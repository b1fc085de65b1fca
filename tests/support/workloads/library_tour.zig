//! A tour of Zig's `std`: containers, formatting, JSON, hashes, big integers and the parser of Zig itself.
const std = @import("std");
const Allocator = std.mem.Allocator;

var generator = std.Random.DefaultPrng.init(1);

fn random(limit: u32) u32 {
    return generator.random().uintLessThan(u32, limit);
}

fn hash(bytes: []const u8) u64 {
    return std.hash.Wyhash.hash(0, bytes);
}

fn containers(memory: Allocator) !u64 {
    var items: std.ArrayList(u24) = .empty;
    var counts = std.AutoHashMap(u24, u13).init(memory);
    for (0..2000) |_| {
        try items.append(memory, @intCast(random(1500)));
        const entry = try counts.getOrPutValue(items.items[items.items.len - 1], 0);
        entry.value_ptr.* +|= 1;
    }
    std.mem.sort(u24, items.items[0..1000], {}, std.sort.asc(u24));
    std.sort.pdq(u24, items.items, {}, std.sort.desc(u24));
    return @as(u64, counts.count()) * items.items[700];
}

const Order = struct { id: u64, price: f64, state: enum { open, paid, sent }, note: ?[]const u8, sizes: [3]i7 };

fn json(memory: Allocator) !u64 {
    var orders: [40]Order = undefined;
    for (&orders, 0..) |*order, id| order.* = .{
        .id = id,
        .price = @as(f64, @floatFromInt(random(100000))) / 7,
        .state = @enumFromInt(random(3)),
        .note = if (id % 3 == 0) null else try std.fmt.allocPrint(memory, "\"{x:0>6}\"\n", .{random(1 << 20)}),
        .sizes = .{ -3, @intCast(random(60)), 5 },
    };
    const text = try std.json.Stringify.valueAlloc(memory, orders, .{ .whitespace = .indent_2 });
    const typed = try std.json.parseFromSliceLeaky([]Order, memory, text, .{});
    const loose = try std.json.parseFromSliceLeaky(std.json.Value, memory, text, .{});
    const cut = if (std.json.parseFromSliceLeaky(std.json.Value, memory, text[0..99], .{})) |_| "" else |err| @errorName(err);
    return hash(text) +% hash(cut) +% loose.array.items.len +% @as(u64, @bitCast(typed[9].price));
}

fn digests(memory: Allocator) !u64 {
    const data = try memory.alloc(u8, 8000);
    generator.random().bytes(data);
    var sum: u64 = std.hash.Crc32.hash(data) ^ std.hash.Adler32.hash(data);
    inline for (.{ std.crypto.hash.sha2.Sha256, std.crypto.hash.sha3.Sha3_256, std.crypto.hash.Blake3 }) |Hash| {
        var digest: [Hash.digest_length]u8 = undefined;
        Hash.hash(data, &digest, .{});
        sum +%= hash(&digest);
    }
    return sum;
}

fn numbers(memory: Allocator) !u64 {
    var big = try std.math.big.int.Managed.initSet(memory, 3 + random(1000));
    try big.pow(&big, 200);
    var wide: u200 = random(1000);
    var lanes: @Vector(8, i32) = .{ 1, -2, 3, -4, 5, -6, 7, -8 };
    for (0..500) |i| {
        wide = (wide *% 0x1234567890abcdef123 +% i) ^ (wide >> 77);
        lanes = @max(lanes *% @as(@Vector(8, i32), @splat(@intCast(i | 1))), std.simd.reverseOrder(lanes) -% lanes);
    }
    return hash(try big.toString(memory, 10, .lower)) +% @popCount(wide) +% @abs(@reduce(.Xor, lanes));
}

fn syntax(memory: Allocator) !u64 {
    const tree = try std.zig.Ast.parse(memory, @embedFile("library_tour.zig"), .zig);
    return tree.nodes.len +% hash(try tree.renderAlloc(memory));
}

// On x86-64, Zig calls its own runtime library by this name. The C library has the function under another.
extern fn roundf128(f128) f128;
export fn roundq(value: f128) f128 {
    return roundf128(value);
}

export fn main(_: c_int, argv: [*][*:0]const u8) c_int {
    const scale = std.fmt.parseInt(u32, std.mem.span(argv[1]), 10) catch return 2;
    var arena = std.heap.ArenaAllocator.init(std.heap.c_allocator);
    defer arena.deinit();
    inline for (.{ "containers", "json", "digests", "numbers", "syntax" }) |name| {
        var sum: u64 = 0;
        for (0..4 * scale) |_| {
            sum = sum *% 31 +% (@field(@This(), name)(arena.allocator()) catch return 1);
            _ = arena.reset(.retain_capacity);
        }
        _ = std.c.printf("%s %lx\n", name.ptr, sum);
    }
    return 0;
}
