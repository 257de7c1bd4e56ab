# libmpifort, mpif.h and the module mpi. The bindings are all C; gfortran only compiles modules.

set(include ${PROJECT_BINARY_DIR}/include)
set(inputs ${include}/mpi.h ${CMAKE_CURRENT_SOURCE_DIR}/adapters.h)
set(outputs ${include}/mpif.h mpi.f90 bindings.c)
add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${inputs} ${outputs}
    DEPENDS generate.py ${inputs})
add_custom_command(
    OUTPUT ${include}/mpi.mod
    COMMAND ${GFORTRAN} -fsyntax-only -ffree-line-length-none -J ${include} mpi.f90
    COMMAND ${CMAKE_COMMAND} -E touch ${include}/mpi.mod
    DEPENDS mpi.f90 f08_constants.o)

# The bindings only pass arguments on, so optimising them further would just slow the build.
add_library(fortran_objects OBJECT adapters.c arguments.c callbacks.c sentinels.c bindings.c
            ${include}/mpi.mod)
target_include_directories(fortran_objects PRIVATE ${PROJECT_SOURCE_DIR}/src ${include})
# A profiling tool may replace a procedure that another binding calls.
target_compile_options(fortran_objects PRIVATE -O1 -fsemantic-interposition)
set_target_properties(fortran_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

# The version is not MPICH's 12: programs built with its mpif.h or mpi_f08 keep their own library.
add_library_with_twins(mpifort 1 fortran_objects)
target_link_libraries(mpifort PRIVATE mpi)

include(f08.cmake)
add_static_twin(mpifort $<TARGET_OBJECTS:fortran_objects> ${CMAKE_CURRENT_BINARY_DIR}/f08_constants.o)

if(TARGET mpi_openmpi)
    add_subdirectory(openmpi)
endif()
