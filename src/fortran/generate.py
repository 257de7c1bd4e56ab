"""Writes Weir's Fortran bindings from its C header.

usage: generate.py MPI_H ADAPTERS_H MPIF_H MODULE_F90 BINDINGS_C

A binding takes its shape from the C prototype, or from the adapter of the same name where Fortran
differs by more than the rules in `Parameter`.

The generators keep to Python 3.6, which is what RHEL 8 has.
"""

import re
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

PARAMETER = re.compile(r"(const )?(\w+) (\**)(\w+)((?:\[\d*\])*)")
C_ONLY = re.compile(r"^T_|_c$|_(to|from)int$|_(c|f|f08)2(c|f|f08)$")
LOGICALS = {"flag", "periods", "reorder", "remain_dims", "commute", "high", "weighted", "is_set"}
WEIGHTS = {"weights", "sourceweights", "destweights"}
KINDS = {"MPI_Aint": "ADDRESS", "MPI_Count": "COUNT", "MPI_Offset": "OFFSET"}

# MPICH's, as api/abi/mpich/sentinels.h has them in C.
COMMON_BLOCKS = {
    "MPIPRIV1": [
        "INTEGER MPI_BOTTOM",
        "INTEGER MPI_IN_PLACE",
        "INTEGER MPI_STATUS_IGNORE(MPI_STATUS_SIZE)",
    ],
    "MPIPRIV2": [
        "INTEGER MPI_STATUSES_IGNORE(MPI_STATUS_SIZE, 1)",
        "INTEGER MPI_ERRCODES_IGNORE(1)",
    ],
    "MPIPRIVC": ["CHARACTER MPI_ARGVS_NULL(1, 1)", "CHARACTER MPI_ARGV_NULL(1)"],
    "MPIFCMB5": ["INTEGER MPI_UNWEIGHTED(1)"],
    "MPIFCMB9": ["INTEGER MPI_WEIGHTS_EMPTY(1)"],
    "MPIFCMBA": ["INTEGER MPI_BUFFER_AUTOMATIC(1)"],
}

# BIND(C) makes the compiler describe x, whatever its type and rank, to adapters.c.
SIZEOF = """SUBROUTINE MPI_Sizeof(x, size, ierror) BIND(C, NAME="mpi_sizeof_described")
USE, INTRINSIC :: ISO_C_BINDING, ONLY: C_INT
TYPE(*), DIMENSION(..) :: x
INTEGER(C_INT) :: size, ierror
END SUBROUTINE"""


def fortran_type(c_type: str) -> str:
    if c_type == "double":
        return "DOUBLE PRECISION"
    return f"INTEGER(KIND=MPI_{KINDS[c_type]}_KIND)" if c_type in KINDS else "INTEGER"


class Parameter:
    """One parameter: how C receives it and passes it on, and how Fortran declares it."""

    def __init__(
        self,
        name: str,
        received: str,
        passed: str,
        declared: str,
        before: str = "",
        after: str = "",
        is_string: bool = False,
    ) -> None:
        self.name = name
        self.received = received
        self.passed = passed
        self.declared = declared
        self.before = before
        self.after = after
        self.is_string = is_string


def string_parameter(name: str, is_input: bool, function: str) -> Parameter:
    # Only the keys and values of an info, and commands, lose their leading blanks too.
    trim = "true" if function.startswith("Info_") or name == "command" else "false"
    room = "0" if is_input else "LONGEST_RESULT_BYTES"
    before = f"char *c_{name} = string_to_c({name}, {name}_length, {trim}, {room});"
    after = f"free(c_{name});"
    if not is_input:
        after = f"string_to_fortran(c_{name}, {name}, {name}_length); {after}"
    declared = f"CHARACTER(LEN=*) :: {name}"
    return Parameter(name, f"char *{name}", f"c_{name}", declared, before, after, True)


def command_line_parameter(name: str) -> Parameter:
    """The arrays of strings of the spawn calls, which only the root may read."""
    rows = "1" if name == "argv" else "*count"
    made = f"{name}_to_c({name}, {name}_length, rows_at_root({rows}, *root, *comm))"
    c_type, shape = ("char ***", "count, *") if name == "array_of_argv" else ("char **", "*")
    before, declared = f"{c_type}c_{name} = {made};", f"CHARACTER(LEN=*) :: {name}({shape})"
    return Parameter(name, f"char *{name}", f"c_{name}", declared, before, f"free(c_{name});", True)


def parse_parameter(text: str, function: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"MPI_{function} has a parameter that is not understood: {text}")
    const, c_type, stars, name, brackets = match.groups()
    name = "index" if name == "indx" else name
    depth = len(stars) + bool(brackets)
    unchecked = f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\nTYPE(*), DIMENSION(*) :: {name}"

    if c_type == "char" and depth == 1:
        return string_parameter(name, bool(const), function)
    if c_type == "char":
        return command_line_parameter(name)
    if c_type == "void":
        return Parameter(name, f"void *{name}", f"buffer_to_c({name})", unchecked)
    if c_type.endswith("_function"):
        return Parameter(name, f"{c_type} *{name}", name, f"EXTERNAL :: {name}")
    if c_type == "MPI_Status":
        shape = "MPI_STATUS_SIZE, *" if name.startswith("array") else "MPI_STATUS_SIZE"
        declared = f"INTEGER :: {name}({shape})"
        return Parameter(name, f"MPI_Fint *{name}", f"status_to_c({name})", declared)

    shape = "(3, *)" if "[3]" in brackets else "(*)" if brackets or name in WEIGHTS else ""
    declared = f"{'LOGICAL' if name in LOGICALS else fortran_type(c_type)} :: {name}{shape}"
    result = Parameter(name, f"{c_type} *{name}", name if depth else f"*{name}", declared)
    if c_type == "MPI_File":
        result.received = f"MPI_Fint *{name}"
        result.passed = f"&c_{name}" if depth else f"c_{name}"
        result.before = f"MPI_File c_{name} = PMPI_File_f2c(*{name});"
        result.after = f"*{name} = PMPI_File_c2f(c_{name});" if depth else ""
    elif "[3]" in brackets:
        result.received = f"int {name}[][3]"
    elif name == "array_of_errcodes":
        result.passed = f"errcodes_to_c({name})"
    elif name in WEIGHTS:
        result.passed = f"weights_to_c({name})"
    elif name == "index" and not brackets:
        result.after = "indexes_to_fortran(index, 1);"
    elif name == "array_of_indices":
        result.before = "*outcount = 0;"
        result.after = "indexes_to_fortran(array_of_indices, *outcount);"
    return result


class Function:
    def __init__(self, name: str, callee: str, result: str, parameters: List[Parameter]) -> None:
        self.name = name
        self.callee = callee
        self.result = result
        self.parameters = parameters

    def binding(self) -> str:
        """The C function that Fortran calls. The lengths of strings come last, unseen."""
        received = [p.received for p in self.parameters]
        call = f"{self.callee}({', '.join(p.passed for p in self.parameters)});"
        if self.result == "int":
            received.append("MPI_Fint *ierror")
            call = f"*ierror = {call}"
        elif self.result != "void":
            call = f"return {call}"
        received += [f"size_t {p.name}_length" for p in self.parameters if p.is_string]
        lines = [*(p.before for p in self.parameters), call, *(p.after for p in self.parameters)]
        body = "".join(f"    {line}\n" for line in lines if line)
        result = "void" if self.result == "int" else self.result
        head = f"EXPORTED {result} mpi_{self.name.lower()}_({', '.join(received) or 'void'})"
        return f"{head}\n{{\n{body}}}\n"

    def interface(self, prefix: str) -> str:
        names = [p.name for p in self.parameters]
        lines = ["IMPORT", *(p.declared for p in self.parameters)]
        if self.result == "int":
            names.append("ierror")
            lines.append("INTEGER :: ierror")
        head = f"SUBROUTINE {prefix}_{self.name}({', '.join(names)})"
        return "\n".join([head, *lines, "END SUBROUTINE"])

    @property
    def is_subroutine(self) -> bool:
        return self.result in ("int", "void")


def read_prototypes(text: str) -> Dict[str, Tuple[str, str, List[str]]]:
    """The callee, result and parameters of each function. The last prototype of a name counts."""
    prototype = re.compile(r"^(\w+) ((?:MPI|fortran)_(\w+))\(([^;]*)\);", re.MULTILINE)
    return {
        name: (callee, result, [" ".join(p.split()) for p in listed.split(",") if p != "void"])
        for result, callee, name, listed in prototype.findall(text)
    }


def read_functions(header: str, adapters: str) -> List[Function]:
    functions = []
    for name, (callee, result, texts) in read_prototypes(header + adapters).items():
        if not C_ONLY.search(name):
            parameters = [parse_parameter(text, name) for text in texts]
            functions.append(Function(name, callee, result, parameters))
            # A call that returns an address has a second name, for a TYPE(C_PTR) to receive it.
            if any(p.name == "baseptr" for p in parameters):
                functions.append(Function(f"{name}_cptr", callee, result, parameters))
    return functions


def read_constants(header: str) -> Dict[str, int]:
    """Every macro that is an integer or a handle, and means something in Fortran."""
    constants = {}
    macros = dict(re.findall(r"^#define (MPIX?_\w+) (.*)$", header, re.MULTILINE))
    for name, text in macros.items():
        number = re.fullmatch(r"\(*(?:MPI_\w+\))?(-?\d\w*)\)?", macros.get(text, text))
        if number and not name.startswith(("MPI_T_", "MPI_F_")):
            value = int(number[1], 0)
            value -= 2**32 if value >= 2**31 else 0
            # Fortran's strings have no terminator to leave room for.
            constants[name] = value - 1 if name.startswith("MPI_MAX_") else value
    constants["MPI_STATUS_SIZE"] = int(macros["MPI_F_STATUS_SIZE"])
    for field in ("SOURCE", "TAG", "ERROR"):
        constants[f"MPI_{field}"] = int(macros[f"MPI_F_{field}"]) + 1
    return constants


def declarations(header: str, functions: List[Function]) -> Iterator[str]:
    """What mpif.h and the module share, in statements short enough for fixed-form source."""
    kinds = {"MPI_INTEGER_KIND": 4, **{f"MPI_{kind}_KIND": 8 for kind in KINDS.values()}}
    for name, value in {**kinds, **read_constants(header)}.items():
        yield f"{fortran_type('MPI_Offset' if name == 'MPI_DISPLACEMENT_CURRENT' else '')} {name}"
        yield f"PARAMETER ({name}={value})"
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        yield f"LOGICAL {name}"
        yield f"PARAMETER ({name}=.FALSE.)"

    for block, members in COMMON_BLOCKS.items():
        yield from members
        names = ", ".join(re.findall(r"MPI_\w+", member)[0] for member in members)
        yield f"COMMON /{block}/ {names}"

    for name in re.findall(r"^#define (MPI_\w+_FN(?:_NULL)?) ", header, re.MULTILINE):
        yield f"EXTERNAL {name}"
    for function in functions:
        if not function.is_subroutine:
            names = f"MPI_{function.name}, PMPI_{function.name}".upper()
            yield f"EXTERNAL {names}"
            yield f"{fortran_type(function.result)} {names}"


def main() -> None:
    header_path, adapters_path, include, module, bindings = map(Path, sys.argv[1:])
    header = header_path.read_text()
    functions = read_functions(header, adapters_path.read_text())

    shared = "".join(f"      {line}\n" for line in declarations(header, functions))
    include.write_text(f"! Weir's MPI constants, for fixed-form and free-form Fortran.\n{shared}")

    interfaces = [f.interface(p) for f in functions if f.is_subroutine for p in ("MPI", "PMPI")]
    lines = ["MODULE mpi", "USE mpi_f08_handles", "IMPLICIT NONE", shared]
    lines += ["INTERFACE", *interfaces, SIZEOF, "END INTERFACE", "END MODULE\n"]
    module.write_text("\n".join(lines))

    includes = '#include "fortran/adapters.h"\n#include "fortran/arguments.h"\n'
    bindings.write_text("\n".join([includes, *(f.binding() for f in functions)]))


if __name__ == "__main__":
    main()
