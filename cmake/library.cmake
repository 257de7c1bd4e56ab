# The core, compiled once, and an MPI library on top of it for each ABI.

set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${src}/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(api|fortran|tools)/")
choose_sources(core_sources LIBFABRIC link/ofi/.* link/ofi/fabric_absent.c)
choose_sources(core_sources VALGRIND os/memcheck os/memcheck_absent.c)
choose_sources(core_sources PMIX job/pmix job/pmix_absent.c)
choose_sources(core_sources LIBDW "os/(debug_info|libdw.*)" os/debug_info_absent.c)
choose_sources(core_sources LIBDW os/variables os/variables_absent.c)

# Only the headers of these are needed: a job loads the libraries if it uses them.
set(LOADED_INCLUDE_DIRS ${LIBFABRIC_INCLUDE_DIRS} ${PMIX_INCLUDE_DIRS} ${LIBDW_INCLUDE_DIRS}
                        ${HWLOC_INCLUDE_DIRS})

add_library(core_objects OBJECT ${core_sources})
target_include_directories(core_objects PUBLIC ${src})
target_include_directories(core_objects SYSTEM PUBLIC ${LOADED_INCLUDE_DIRS})
target_link_libraries(core_objects PUBLIC ${CMAKE_DL_LIBS} pthread)
# The unwinder must be there when a rank crashes, and loading it would slow every start.
target_link_options(core_objects INTERFACE -static-libgcc)

# Valgrind's module names the folder that its headers are in, and they are included from the parent.
set_source_files_properties(${src}/os/memcheck.c PROPERTIES
                            COMPILE_OPTIONS "-idirafter;${VALGRIND_INCLUDEDIR}/..")

# A sanitizer's checks keep clang from vectorising the loops that ask for it.
if(WEIR_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL Clang)
    set_source_files_properties(${src}/type/kernel.c PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
endif()

# The loops that pack strided data are a few instructions long, and a third slower when one happens
# to straddle a cache line.
set_source_files_properties(${src}/type/buffer.c PROPERTIES COMPILE_OPTIONS -falign-loops=64)

# For tools and unit tests, which take only the parts that they call.
add_library(core STATIC)
target_link_libraries(core PUBLIC core_objects)

# Writes one mpi.h that stands alone, with a PMPI_ declaration after each function's.
function(write_public_header abi output)
    file(READ ${src}/api/abi/${abi}/mpi.h text)
    set(inputs ${src}/api/abi/${abi}/mpi.h)
    while(text MATCHES "#include \"([^\"]+)\"")
        list(APPEND inputs ${src}/${CMAKE_MATCH_1})
        file(READ ${src}/${CMAKE_MATCH_1} part)
        string(REPLACE "${CMAKE_MATCH_0}" "${part}" text "${text}")
    endwhile()
    string(REGEX REPLACE "\n([A-Za-z_]+) (MPIX?_[A-Za-z0-9_]+\\([^;]*;)" "\n\\1 \\2\n\\1 P\\2"
           text "${text}")
    file(CONFIGURE OUTPUT ${output} CONTENT "@text@" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
endfunction()

# A shared library of the objects, in which every MPI function also has its profiling name.
function(add_library_with_twins name soversion objects)
    set(script ${PROJECT_SOURCE_DIR}/cmake/write-twins.sh)
    set(twins ${CMAKE_CURRENT_BINARY_DIR}/${name}_twins.ld)
    # An older nm reads objects that are optimised at link time only through the compiler's wrapper.
    set(nm ${CMAKE_NM})
    if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
        string(REGEX REPLACE "-ar([^/]*)$" "-nm\\1" nm ${CMAKE_C_COMPILER_AR})
    endif()
    add_custom_command(
        OUTPUT ${twins}
        COMMAND ${script} ${twins} ${nm} $<TARGET_OBJECTS:${objects}>
        DEPENDS ${script} ${objects} $<TARGET_OBJECTS:${objects}>
        COMMAND_EXPAND_LISTS VERBATIM)
    add_library(${name} SHARED ${twins})
    target_link_libraries(${name} PRIVATE ${objects} ${twins})
    # MPI belongs to the process, and cannot start twice. Its exit handler, its threads and the
    # callbacks that bindings register all outlive a dlclose(), so the code must stay mapped.
    target_link_options(${name} PRIVATE LINKER:-z,nodelete)
    set_target_properties(${name} PROPERTIES SOVERSION ${soversion} INSTALL_RPATH $ORIGIN
                                             BUILD_WITH_INSTALL_RPATH ON)
endfunction()

function(add_mpi_library name abi soversion header_folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${src}/api/*.c)
    file(GLOB own_sources CONFIGURE_DEPENDS
         ${src}/api/abi/${abi}/*.c ${src}/api/extensions/${abi}/*.c)
    if(NOT abi STREQUAL standard)
        file(GLOB binding_sources CONFIGURE_DEPENDS ${src}/api/extensions/bindings/*.c)
        list(APPEND own_sources ${binding_sources})
    endif()
    list(FILTER sources EXCLUDE REGEX "/src/api/(abi|extensions)/[a-z]+/")
    add_library(api_${abi} OBJECT ${sources} ${own_sources})
    target_include_directories(api_${abi} PRIVATE ${src} ${src}/api/abi/${abi})

    add_library_with_twins(${name} ${soversion} api_${abi})
    target_link_libraries(${name} PRIVATE core_objects)
    # The library's own calls stay inside it, so a profiling tool sees only the program's.
    target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions)

    write_public_header(${abi} ${PROJECT_BINARY_DIR}/${header_folder}/mpi.h)
    target_include_directories(${name} INTERFACE ${PROJECT_BINARY_DIR}/${header_folder})
endfunction()

add_mpi_library(mpi mpich 12 include)
if(standard IN_LIST WEIR_ABIS)
    add_mpi_library(mpi_abi standard 1 include/mpi_abi)
endif()

# Gives a library one of Open MPI's names, with no link to it: libmpi.so stays MPICH's.
function(name_as_open_mpi target name)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.40)
    set_property(TARGET ${target} PROPERTY SOVERSION)
endfunction()

if(openmpi IN_LIST WEIR_ABIS)
    add_mpi_library(mpi_openmpi openmpi 40 include/mpi_openmpi)
    name_as_open_mpi(mpi_openmpi mpi)

    # Open MPI 4.1 has the persistent collectives as extensions.
    set(aliases "")
    foreach(name Allgather Allgatherv Allreduce Alltoall Alltoallv Alltoallw Barrier Bcast Exscan
                 Gather Gatherv Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall
                 Neighbor_alltoallv Neighbor_alltoallw Reduce Reduce_scatter Reduce_scatter_block
                 Scan Scatter Scatterv)
        string(APPEND aliases "MPIX_${name}_init = MPI_${name}_init;\n"
                              "PMPIX_${name}_init = MPI_${name}_init;\n")
    endforeach()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/openmpi_aliases.ld CONTENT "${aliases}")
    target_link_libraries(mpi_openmpi PRIVATE ${PROJECT_BINARY_DIR}/openmpi_aliases.ld)
else()
    write_public_header(openmpi ${PROJECT_BINARY_DIR}/include/mpi_openmpi/mpi.h) # for the linters
endif()

# libmpi.so.12 loads this as it starts. The loader runs its code, too early for a sanitizer.
add_library(weir-sentinels MODULE ${src}/api/abi/mpich/module/weir_sentinels.c)
set_target_properties(weir-sentinels PROPERTIES PREFIX "" INTERPROCEDURAL_OPTIMIZATION OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
target_include_directories(weir-sentinels PRIVATE ${src})
target_compile_options(weir-sentinels PRIVATE -fno-sanitize=all)
target_link_options(weir-sentinels PRIVATE -nostartfiles -fno-sanitize=all)
add_dependencies(mpi weir-sentinels)

# Debian calls MPICH's library libmpich.so.12. Ours of that name is empty and needs libmpi.so.12,
# so a process that asks for both still has one MPI.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.c CONTENT "")
add_library(mpich SHARED ${PROJECT_BINARY_DIR}/empty.c)
target_link_libraries(mpich PRIVATE mpi)
target_link_options(mpich PRIVATE LINKER:--no-as-needed)
set_target_properties(mpich PROPERTIES SOVERSION 12 INSTALL_RPATH $ORIGIN
                                       BUILD_WITH_INSTALL_RPATH ON)
