"""Inline assembly.

Only the system assembler knows what a template encodes to, and starting it costs as much as compiling
fifty functions. So it runs once for a module, at the end, and functions do not wait for it:

    legalise   choose one meaning for each constraint          constraints, legalise
    select     make the statement one machine instruction      template, statement, select
    emit       leave a gap as large as its code could be       codegen/emit
    finish     assemble placeholders, and close up the gaps    placeholder, assembler, fix_up

A statement whose template is empty only constrains registers, and takes no part in the last two steps.
Targets supply a `Dialect`: their constraint letters, and how they print an operand.
"""
