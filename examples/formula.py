"""A small language of formulas, compiled to machine code with nothing but bitmill.

    python examples/formula.py 'fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)' 'show(fib(30)) / sqrt(2)'

Each line is a definition or an expression, and becomes a module. Every value is a double. A name may be that of an earlier
definition, of the C library's `sqrt` or `pow`, or of the Python function `show`.
"""

import re
import struct
import sys

import bitmill

TOKEN = re.compile(r"\d+\.?\d*|\w+|\S")
# The loosest come first.
OPERATORS = [{"<": "olt", ">": "ogt"}, {"+": "fadd", "-": "fsub"}, {"*": "fmul", "/": "fdiv"}]


class Translator:
    """Parses one line by recursive descent, and writes its IR on the way. Each method returns the name of a value."""

    def __init__(self, name, parameters, text):
        self.tokens, self.parameters = ["end of line", *reversed(TOKEN.findall(text))], parameters
        self.lines, self.block, self.callees = [".entry:"], ".entry", {}
        result = self.choice()
        self.expect("end of line")
        self.callees.pop(name, None)
        declared = [f"declare double @{f}({', '.join(['double'] * n)})" for f, n in self.callees.items()]
        header = f"define double @{name}({', '.join(f'double %{each}' for each in parameters)}) {{"
        self.text = "\n".join([*declared, header, *self.lines, f"ret double {result}", "}"])

    def take(self, *wanted):
        return self.tokens.pop() if self.tokens[-1] in wanted else None

    def expect(self, token):
        if not self.take(token):
            raise SyntaxError(f"expected {token}, not {self.tokens[-1]}")

    def emit(self, instruction):
        self.lines.append(f"%.{len(self.lines)} = {instruction}")
        return f"%.{len(self.lines) - 1}"

    def begin(self, label):
        self.block = label
        self.lines.append(f"{label}:")

    def choice(self):
        value = self.binary(0)
        if not self.take("?"):
            return value
        test, at, inputs = self.emit(f"fcmp one double {value}, 0.0"), len(self.lines), []
        self.lines.append(f"br i1 {test}, label %yes.{at}, label %no.{at}")
        for label in (f"yes.{at}", f"no.{at}"):
            if inputs:
                self.expect(":")
            self.begin(label)
            inputs.append(f"[{self.choice()}, %{self.block}]")
            self.lines.append(f"br label %join.{at}")
        self.begin(f"join.{at}")
        return self.emit(f"phi double {', '.join(inputs)}")

    def binary(self, level):
        if level == len(OPERATORS):
            return self.term()
        value = self.binary(level + 1)
        while operator := self.take(*OPERATORS[level]):
            operation = f"{OPERATORS[level][operator]} double {value}, {self.binary(level + 1)}"
            value = self.emit(operation if level else f"uitofp i1 {self.emit(f'fcmp {operation}')} to double")
        return value

    def term(self):
        if self.take("-"):
            return self.emit(f"fneg double {self.term()}")
        if self.take("("):
            value = self.choice()
            self.expect(")")
            return value
        if not self.tokens[-1].replace(".", "").replace("_", "").isalnum():
            raise SyntaxError(f"expected a value, not {self.tokens[-1]}")
        token = self.tokens.pop()
        if token[0].isdigit():
            return f"0x{struct.pack('>d', float(token)).hex()}"
        if token in self.parameters:
            return f"%{token}"
        self.expect("(")
        arguments = []
        while not self.take(")"):
            if arguments:
                self.expect(",")
            arguments.append(f"double {self.choice()}")
        self.callees[token] = len(arguments)
        return self.emit(f"call double @{token}({', '.join(arguments)})")


def main(lines):
    known = {"show": lambda value: print("showing", value) or value}
    for line in lines:
        try:
            if definition := re.fullmatch(r"\s*(\w+)\s*\((.*?)\)\s*=(.*)", line, re.DOTALL):
                name, parameters, body = definition.groups()
                text = Translator(name, re.findall(r"\w+", parameters), body).text
                known[name] = bitmill.load(text=text, symbols=known)[name]
            elif line.strip():
                with bitmill.load(text=Translator(".line", [], line).text, symbols=known) as library:
                    print(library[".line"]())
        except (SyntaxError, TypeError, bitmill.Error) as error:
            print(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.stdin)
