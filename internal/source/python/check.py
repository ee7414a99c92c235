"""Reads Python source from standard input, runs none of it, and prints a source.Report."""
import builtins
import json
import symtable
import sys
import warnings

warnings.simplefilter("ignore")


def tables(table):
    yield table
    for child in table.get_children():
        yield from tables(child)


def report(data):
    try:
        compile(data, "the merged file", "exec", dont_inherit=True)
        top = symtable.symtable(data, "the merged file", "exec")
    except (SyntaxError, ValueError) as error:
        return {"Invalid": str(error)}
    bound, used = set(dir(builtins)), set()
    for table in tables(top):
        for symbol in table.get_symbols():
            binds = symbol.is_assigned() or symbol.is_imported()
            if binds and (table is top or symbol.is_declared_global()):
                bound.add(symbol.get_name())
            elif symbol.is_referenced() and (table is top or symbol.is_global()):
                used.add(symbol.get_name())
    return {"Undefined": sorted(used - bound)}


json.dump(report(sys.stdin.buffer.read()), sys.stdout)
