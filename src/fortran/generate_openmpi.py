"""Writes the bindings of libmpi_mpifh.so.40, for programs that Open MPI's mpifort built.

usage: generate_openmpi.py MPI_H ADAPTERS_H OPENMPI_ADAPTERS_H BINDINGS_C

They are generate.py's, with every handle converted, and with the further names that Open MPI's
own mpi_f08 library calls.
"""

import re
import sys
from pathlib import Path
from typing import Iterator, List

from generate import Function, Parameter, read_functions

HANDLE = re.compile(r"MPI_(Comm|Datatype|Errhandler|Group|Info|Message|Op|Request|Session|Win) ")

# Open MPI 4.1 has the persistent collectives as extensions.
PERSISTENT = re.compile(r"\w*(gather|scatter|alltoall|barrier|bcast|reduce|scan)\w*_init")

SIZES = {
    "character": 1,
    "logical": 4,
    **{f"int{bits}": bits // 8 for bits in (8, 16, 32, 64)},
    **{f"real{bits}": bits // 8 for bits in (32, 64, 128)},
    **{f"complex{bits}": bits // 4 for bits in (32, 64, 128)},
}

INCLUDES = ["fortran/arguments.h", "fortran/openmpi/adapters.h", "fortran/openmpi/handles.h"]


def array_length(name: str, function: Function) -> str:
    if name in ("sendtypes", "recvtypes"):
        if "neighbor" in function.name.lower():
            return f"neighbor_count(*comm, {int(name == 'sendtypes')})"
        unread = "buffer_to_c(sendbuf) == MPI_IN_PLACE ? 0 : " if name == "sendtypes" else ""
        return f"{unread}peer_count(*comm)"
    if name == "array_of_info":
        return "rows_at_root(*count, *root, *comm)"
    counts = ("count", "incount", "max_datatypes")
    return next(f"*{p.name}" for p in function.parameters if p.name in counts)


def convert_handle(parameter: Parameter, function: Function) -> None:
    name = parameter.name
    if parameter.is_string:
        return
    if f"PMPI_File_f2c(*{name})" in parameter.before and parameter.after:
        parameter.after = f"handle_store({name}, PMPI_File_c2f(c_{name}));"
    match = HANDLE.match(parameter.received)
    if not match:
        return
    c_type, kind = f"MPI_{match[1]}", match[1].replace("Datatype", "Type")
    parameter.received = f"MPI_Fint *{name}"
    if parameter.declared.endswith("(*)"):
        parameter.before = f"int {name}_count = {array_length(name, function)}; "
        parameter.before += f"{c_type} *c_{name} = {kind}_array_to_c({name}, {name}_count);"
        parameter.passed = f"c_{name}"
        if name in ("array_of_requests", "array_of_datatypes"):
            parameter.after = f"{kind}_array_to_fortran(c_{name}, {name}, {name}_count); "
        parameter.after += f"free(c_{name});"
    elif parameter.passed == name:
        parameter.before = f"{c_type} c_{name} = PMPI_{kind}_f2c(*{name});"
        parameter.passed = f"&c_{name}"
        parameter.after = f"handle_store({name}, PMPI_{kind}_c2f(c_{name}));"
    else:
        parameter.passed = f"PMPI_{kind}_f2c(*{name})"


def aliases(target: str, *names: str) -> str:
    return "".join(
        f'EXPORTED __typeof__({target}) {name} __attribute__((alias("{target}")));\n'
        for name in names
    )


def binding(function: Function) -> str:
    for parameter in function.parameters:
        convert_handle(parameter, function)
    # Open MPI's mpi_f08 passes the length of a string in 32 bits.
    text = re.sub(r"size_t (\w+_length)", r"unsigned \1", function.binding())
    name = function.name.lower()
    extension = (f"pmpix_{name}_", f"ompix_{name}_f")
    if function.callee.startswith("MPIX_"):
        return text.replace(f"mpi_{name}_(", f"mpix_{name}_(") + aliases(f"mpix_{name}_", *extension)
    further = (f"mpix_{name}_", *extension) if PERSISTENT.fullmatch(name) else ()
    return text + aliases(f"mpi_{name}_", f"ompi_{name}_f", *further)


def extensions(adapters: str) -> List[Function]:
    prototypes = "\n".join(re.findall(r"^int MPIX_.*", adapters, re.MULTILINE))
    functions = read_functions(prototypes.replace("MPIX_", "MPI_"), "")
    for function in functions:
        function.callee = f"MPIX_{function.name}"
    return functions


def status_conversions() -> Iterator[str]:
    for name in ("f2f08", "f082f"):
        head = f"EXPORTED void mpi_status_{name}_(void *from, void *to, int *ierror)"
        yield f"{head}\n{{\n    *ierror = MPI_Status_{name}(from, to);\n}}\n"
        yield aliases(f"mpi_status_{name}_", f"ompi_status_{name}_f")


def sizeof_forms() -> Iterator[str]:
    """The generic MPI_SIZEOF of Open MPI's mpif.h has a subroutine for each type and rank."""
    for kind, size in SIZES.items():
        scalar = f"mpi_sizeof_{kind}_scalar_"
        head = f"EXPORTED void {scalar}(void *x, int *size, int *ierror)"
        yield f"{head}\n{{\n    (void)x;\n    *size = {size};\n    *ierror = MPI_SUCCESS;\n}}\n"
        yield aliases(scalar, *(f"mpi_sizeof_{kind}_r{rank}_" for rank in range(1, 16)))


def main() -> None:
    header, common, own = (Path(name).read_text() for name in sys.argv[1:4])
    functions = read_functions(header, common + own) + extensions(own)
    parts = [f'#include "{name}"' for name in INCLUDES]
    parts += [*map(binding, functions), *status_conversions(), *sizeof_forms()]
    Path(sys.argv[4]).write_text("\n".join(parts))


if __name__ == "__main__":
    main()
