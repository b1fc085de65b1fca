"""Start a program before its functions are compiled, and compile each when it is first called.

`start.py` links the module with stubs for functions, and leaves `server.py` behind in a process of its own.
"""
