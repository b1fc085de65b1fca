"""Tables, bit tricks and number formats that know nothing of compilers."""
