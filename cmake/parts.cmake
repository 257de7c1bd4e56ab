# What Weir needs from the system, and the parts that can be left out. Only an option leaves a part
# out, never a failed search. A file named *_absent.c then takes the place of its sources.

option(WEIR_WITH_LIBFABRIC "Jobs that span hosts" ON)
option(WEIR_WITH_PMIX "Launchers that speak PMIx" ON)
option(WEIR_WITH_LIBDW "Source lines in reports" ON)
option(WEIR_WITH_NCURSES "`weir top`" ON)
option(WEIR_WITH_VALGRIND "Clean runs under Valgrind" ON)
option(WEIR_WITH_FORTRAN "mpifort and the Fortran bindings" ON)
if(WEIR_SANITIZE OR CMAKE_CROSSCOMPILING)
    set(WEIR_WITH_FORTRAN OFF)
endif()

find_package(PkgConfig REQUIRED)

# Configuring goes on to the end of this file, so that one run names all that is missing.
set(missing "")
function(report_missing what debian option)
    string(APPEND missing "\n  ${what} (on Debian, ${debian})")
    if(DEFINED ${option})
        get_property(purpose CACHE ${option} PROPERTY HELPSTRING)
        string(APPEND missing "\n    -D${option}=OFF leaves out: ${purpose}")
    endif()
    set(missing "${missing}" PARENT_SCOPE)
endfunction()

# Sets NAME_INCLUDE_DIRS and defines PkgConfig::NAME, unless WEIR_WITH_NAME is off.
macro(find_library_of name module debian)
    if(NOT DEFINED WEIR_WITH_${name} OR WEIR_WITH_${name})
        pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
        if(NOT ${name}_FOUND)
            report_missing(${module} ${debian} WEIR_WITH_${name})
        endif()
    endif()
endmacro()
find_library_of(HWLOC hwloc>=2.1 libhwloc-dev)
find_library_of(JANSSON jansson>=2.7 libjansson-dev)
find_library_of(POPT popt libpopt-dev)
find_library_of(LIBFABRIC libfabric>=1.9 libfabric-dev)
find_library_of(PMIX pmix libpmix-dev)
find_library_of(LIBDW libdw libdw-dev)
find_library_of(NCURSES ncursesw libncurses-dev)
find_library_of(VALGRIND valgrind valgrind)

if(WEIR_WITH_FORTRAN)
    find_program(GFORTRAN gfortran)
    find_program(PYTHON python3)
    # Older ones describe arrays to C in another layout, and lack -fallow-argument-mismatch.
    execute_process(COMMAND ${GFORTRAN} -dumpversion OUTPUT_VARIABLE gfortran_version
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT gfortran_version VERSION_GREATER_EQUAL 10)
        report_missing("gfortran>=10, on the path or as -DGFORTRAN=FILE" gfortran WEIR_WITH_FORTRAN)
    endif()
    if(NOT PYTHON)
        report_missing(python3 python3 WEIR_WITH_FORTRAN)
    endif()
endif()

if(missing)
    message(FATAL_ERROR "Weir cannot find:${missing}\n"
            "Add the prefix of a library to CMAKE_PREFIX_PATH. docs/install.md tells how to get "
            "these without root.")
endif()

# Drops from the list either the part's sources, which match `pattern`, or their stand-in.
function(choose_sources list part pattern stand_in)
    set(others ${${list}})
    list(FILTER others EXCLUDE REGEX "/${stand_in}$")
    if(NOT WEIR_WITH_${part})
        list(FILTER others EXCLUDE REGEX "/src/${pattern}\\.c$")
        list(APPEND others ${PROJECT_SOURCE_DIR}/src/${stand_in})
    endif()
    set(${list} ${others} PARENT_SCOPE)
endfunction()

# For `weir info`.
set(parts_built "")
set(parts_left_out "")
foreach(part libfabric PMIx libdw ncurses Fortran Valgrind)
    string(TOUPPER WEIR_WITH_${part} option)
    if(${option})
        string(APPEND parts_built " ${part}")
    else()
        string(APPEND parts_left_out " ${part}")
    endif()
endforeach()
