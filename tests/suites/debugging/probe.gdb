# At each probe of a stopped program, print the integers that the innermost frames' variables hold, as a line of JSON.
python
import json

def flatten(name, value, found):
    type = value.type.strip_typedefs()
    if type.code == gdb.TYPE_CODE_ARRAY:
        for index in range(min(type.range()[1] + 1, 3)):
            flatten(f"{name}[{index}]", value[index], found)
    elif type.code == gdb.TYPE_CODE_STRUCT:
        for field in type.fields():
            if field.name:
                flatten(f"{name}.{field.name}", value[field], found)
    elif type.code == gdb.TYPE_CODE_INT and not value.is_optimized_out:
        found[name] = int(value)

def variables(frame, found):
    block = frame.block()
    while True:
        for symbol in block:
            if symbol.name[:2] in ("l_", "p_"):
                try:
                    flatten(symbol.name, symbol.value(frame), found)
                except gdb.error:
                    found[symbol.name] = "unreadable"
        if block.function:
            return
        block = block.superblock

def probe(stops):
    gdb.execute("set print frame-info location")
    for _ in range(stops):
        gdb.execute("continue", to_string=True)
        if not gdb.selected_thread():
            return
        frame, found = gdb.newest_frame(), {}
        line = frame.find_sal().line
        for seen in filter(None, (frame, frame.older())):
            variables(seen, found)
        print("PROBE", json.dumps([line, found]))
        if "aarch64" in frame.architecture().name():
            gdb.execute("set $pc += 4")
end
