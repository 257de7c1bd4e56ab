cmake_minimum_required(VERSION 3.20)
project(Weir VERSION 0.1.0 LANGUAGES C DESCRIPTION "An MPI library that cannot be flooded")

option(WEIR_QUICK "Build for editing: little optimisation, and only MPICH's ABI" OFF)
option(WEIR_LTO "Optimise at link time, unless the build is quick" ON)
option(WEIR_WERROR "Treat warnings as errors" OFF)
option(WEIR_FUZZ "Link the fuzz targets to libFuzzer, which needs clang" OFF)
set(WEIR_QUICK_ABI "" CACHE STRING "Another ABI for the quick build: standard or openmpi")
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers for everything, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder has the layout of an installed tree.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Assertions stay on in every build.
add_compile_options(-g -Wall -Wextra $<$<BOOL:${WEIR_WERROR}>:-Werror>)
# clang objects to an initialiser that gives its first fields by place and omits the rest, and old gcc
# to one that holds a compound literal.
if(CMAKE_C_COMPILER_ID STREQUAL Clang OR CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
    add_compile_options(-Wno-missing-field-initializers)
endif()
# MPI_BOTTOM is a null pointer to which addresses are added, which clang must be told to allow.
add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-delete-null-pointer-checks>)
add_compile_definitions(_GNU_SOURCE WEIR_VERSION="${PROJECT_VERSION}")
if(WEIR_QUICK)
    set(WEIR_ABIS mpich ${WEIR_QUICK_ABI})
    if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
        add_compile_options(-O1)
    endif()
    add_link_options(LINKER:--allow-shlib-undefined)
else()
    set(WEIR_ABIS mpich standard openmpi)
    # Optimising at link time lets MPI_Send inline all the way down to the ring.
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${WEIR_LTO})
    add_compile_options(-O2 $<$<COMPILE_LANGUAGE:C>:-fno-plt> -fno-semantic-interposition)
    # Pairing two scalar stores into one vector makes the loads that follow wait for it.
    add_compile_options(-fno-tree-slp-vectorize)
endif()

set(sanitizer_flags -fno-sanitize-recover=all -fno-omit-frame-pointer)
if(WEIR_SANITIZE)
    add_compile_options(-fsanitize=${WEIR_SANITIZE} ${sanitizer_flags})
    add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()
# ThreadSanitizer does not follow fences. Ours order memory between processes, which it cannot see.
if(WEIR_SANITIZE STREQUAL thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_compile_options(-Wno-tsan)
endif()

include(cmake/parts.cmake)
include(cmake/library.cmake)
include(cmake/static.cmake)
if(WEIR_WITH_FORTRAN)
    add_subdirectory(src/fortran)
endif()
add_subdirectory(src/tools)
include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
