// Optionals, unions, slices and packed structs. A comment in capitals marks a line to stop at.
pub const panic = @import("std").debug.no_panic;

const Kind = enum(u8) { leaf = 3, branch };
const Bits = packed struct { low: u3, high: u5 };
const Node = struct { kind: Kind, weight: ?i32, name: []const u8, bits: Bits };
const Token = union(enum) { number: i64, flag: bool };

var visits: u32 = 40;

fn weigh(node: Node, token: Token) i64 {
    var total: i64 = node.weight orelse 0;
    for (node.name) |letter| {
        total += letter;
    }
    visits += 1;
    return total + token.number; // WEIGHED
}

export fn main() c_int {
    var node = Node{ .kind = .branch, .weight = 12, .name = "ab", .bits = .{ .low = 1, .high = 2 } };
    node.bits.low += 1;
    const total = weigh(node, .{ .number = 5 });
    return @intFromBool(total != 212);
}
