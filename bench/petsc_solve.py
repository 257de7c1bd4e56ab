"""Times so many solutions of a Laplacian by conjugate gradients, for bench/programs.py."""

import sys
import time

from petsc4py import PETSc  # type: ignore[import]

EDGE = 64

matrix = PETSc.Mat().createAIJ(EDGE**2, nnz=5)
for row in range(*matrix.getOwnershipRange()):
    matrix[row, row] = 4
    for column in row - EDGE, row - 1, row + 1, row + EDGE:
        if 0 <= column < EDGE**2:
            matrix[row, column] = -1
matrix.assemble()
solution, ones = matrix.createVecs()
ones.set(1)

solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.pc.setType("jacobi")
solver.setTolerances(rtol=1e-10)
solver.solve(ones, solution)
began = time.monotonic()
for _ in range(int(sys.argv[1])):
    solver.solve(ones, solution)
assert solver.is_converged
PETSc.Sys.Print(f"seconds {time.monotonic() - began}")
