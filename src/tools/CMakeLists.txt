# The commands. Each finds the rest of Weir from its own place, so the tree can be moved.

set(bin ${PROJECT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${bin})

function(add_other_names program)
    foreach(name IN LISTS ARGN)
        file(CREATE_LINK ${program} ${bin}/${name} SYMBOLIC)
    endforeach()
endfunction()

# All but the main functions, so that tests and fuzzers can link the parts.
file(GLOB parts CONFIGURE_DEPENDS common/*.c mpiexec/*.c)
list(FILTER parts EXCLUDE REGEX "/main\\.c$")
add_library(tools STATIC ${parts})
target_link_libraries(tools PUBLIC core)
target_link_options(tools INTERFACE LINKER:--as-needed)

add_executable(mpiexec mpiexec/main.c)
target_link_libraries(mpiexec PRIVATE tools)
set_target_properties(mpiexec PROPERTIES ENABLE_EXPORTS ON) # MPIR_*, even if it is stripped
add_other_names(mpiexec mpirun)

file(GLOB weir_sources CONFIGURE_DEPENDS weir/*.c)
choose_sources(weir_sources NCURSES "tools/weir/(top|screen)" tools/weir/top_absent.c)
list(FILTER weir_sources EXCLUDE REGEX "/main\\.c$")
add_library(weir_parts STATIC ${weir_sources})
target_link_libraries(weir_parts PUBLIC tools PkgConfig::JANSSON PkgConfig::POPT
                                        $<TARGET_NAME_IF_EXISTS:PkgConfig::NCURSES>)
add_executable(weir weir/main.c)
target_link_libraries(weir PRIVATE weir_parts)
set_property(SOURCE weir/info.c PROPERTY COMPILE_DEFINITIONS WEIR_PARTS_BUILT="${parts_built}"
                                         WEIR_PARTS_LEFT_OUT="${parts_left_out}")
foreach(part report.html report.js)
    configure_file(weir/${part} ${PROJECT_BINARY_DIR}/share/weir/${part} COPYONLY)
endforeach()

add_executable(mpicc mpicc/main.c)
target_link_libraries(mpicc PRIVATE tools)
add_other_names(mpicc mpicxx mpic++ mpicc_abi mpicxx_abi)
if(WEIR_WITH_FORTRAN)
    add_other_names(mpicc mpifort mpif90 mpif77)
else()
    file(COPY mpicc/fortran-absent DESTINATION ${PROJECT_BINARY_DIR}/lib/weir)
    add_other_names(../lib/weir/fortran-absent mpifort mpif90 mpif77)
endif()

# What drop-in launch shows the dynamic loader: the MPI libraries, and nothing else in lib/.
set(drop_in ${PROJECT_BINARY_DIR}/lib/weir)
add_library(weir-audit MODULE audit/audit.c audit/plain_name.c audit/process.c
                              audit/thread_storage.c)
set_target_properties(weir-audit PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${drop_in}
                                            INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(weir-audit PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(weir-audit PRIVATE -nostartfiles -fno-sanitize=all LINKER:--as-needed)
target_include_directories(weir-audit PRIVATE ${PROJECT_SOURCE_DIR}/src)
file(MAKE_DIRECTORY ${drop_in})
file(CREATE_LINK ../libmpi.so.12 ${drop_in}/libmpi.so.12 SYMBOLIC)
file(CREATE_LINK ../libmpi.so.12 ${drop_in}/libmpich.so.12 SYMBOLIC)
if(WEIR_WITH_FORTRAN)
    file(CREATE_LINK ../libmpifort.so.1 ${drop_in}/libmpifort.so.1 SYMBOLIC)
endif()
if(standard IN_LIST WEIR_ABIS)
    file(CREATE_LINK ../libmpi_abi.so.1 ${drop_in}/libmpi_abi.so.1 SYMBOLIC)
endif()
if(openmpi IN_LIST WEIR_ABIS)
    foreach(name libmpi libmpi_mpifh)
        file(CREATE_LINK ../${name}.so.40 ${drop_in}/${name}.so.40 SYMBOLIC)
    endforeach()
endif()

# `weir selftest` is an MPI program like any other.
file(GLOB selftest_sources CONFIGURE_DEPENDS selftest/*.c)
add_executable(selftest ${selftest_sources})
target_link_libraries(selftest PRIVATE mpi core)
set_target_properties(selftest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${drop_in}
                      INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)

add_library(weir-topology MODULE topology/topology.c)
set_target_properties(weir-topology PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${drop_in})
target_include_directories(weir-topology PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir-topology PRIVATE PkgConfig::HWLOC)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/man ${PROJECT_SOURCE_DIR}/man/*.1)
foreach(page IN LISTS pages)
    configure_file(${PROJECT_SOURCE_DIR}/man/${page} ${PROJECT_BINARY_DIR}/share/man/man1/${page} @ONLY)
endforeach()
