"""Describe a compiled function in terms of its source: its lines, its scopes, and where its variables are.

Nothing here enters either IR, so it cannot change the code. It watches the passes, and joins two analyses once the
code is final:

    bindings   which IR value a variable has, from the debug records     `tracks` follows them over the graph
    places     which register or slot holds a value, from the code       `places` follows those

Both are must-analyses over SSA values, so a variable is given a location only where, on every path, that location
holds the latest instance of the value that it was last bound to.
"""
