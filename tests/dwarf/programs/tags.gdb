# Step through `mix` and its callees. Each variable vN that has a location must hold its own tag, N, in its top bits.
python
def check(frame):
    block, shown = frame.block(), 0
    while not block.is_static:
        for symbol in block:
            value = symbol.value(frame)
            if symbol.name[0] == "v" and not value.is_optimized_out:
                shown += 1
                if int(value) >> 16 != int(symbol.name[1:]):
                    print("WRONG", symbol.name, value, hex(frame.pc()))
        block = block.superblock
    return shown

def walk(steps):
    shown = 0
    for _ in range(steps):
        frame = gdb.newest_frame()
        if frame.name() == "main":
            break
        shown += check(frame if frame.name() == "mix" else frame.older())
        gdb.execute("stepi", to_string=True)
    print("SHOWN", shown)
end
