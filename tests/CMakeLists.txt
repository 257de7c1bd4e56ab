# Tests are found by their place and name; docs/testing.md says how to add one.
# Each program is built to tests/NAME in the build folder, and its test is called NAME.

add_custom_target(test-programs)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

# Sets `folder_target` to the target that builds the programs for the first folder of `name`.
function(find_folder_target name)
    string(REGEX REPLACE "/.*" "" folder ${name})
    if(NOT TARGET test-programs-${folder})
        add_custom_target(test-programs-${folder})
        add_dependencies(test-programs test-programs-${folder})
    endif()
    set(folder_target test-programs-${folder} PARENT_SCOPE)
endfunction()

function(add_test_program name target)
    add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
    cmake_path(GET name PARENT_PATH folder)
    cmake_path(GET name FILENAME file)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file}
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${folder})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${target} PRIVATE m)
    find_folder_target(${name})
    add_dependencies(${folder_target} ${target})
    set_property(GLOBAL PROPERTY target_of_${name} ${target})
endfunction()

# Time limits are that many times longer under a sanitizer or an emulator.
if(WEIR_SANITIZE OR CMAKE_CROSSCOMPILING)
    set(patience 5)
else()
    set(patience 1)
endif()

# A test's label is the target that `make check` builds for it: the program of the same name, or
# else all the programs of its folder.
function(add_timed_test name)
    get_property(target GLOBAL PROPERTY target_of_${name})
    if(NOT target)
        find_folder_target(${name})
        set(target ${folder_target})
    endif()
    add_test(NAME ${name} COMMAND ${ARGN})
    math(EXPR seconds "300 * ${patience}")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${seconds} LABELS ${target}
                                            ENVIRONMENT WEIR_TEST_PATIENCE=${patience})
endfunction()

function(sanitize_target target sanitizers)
    target_compile_options(${target} PRIVATE -fsanitize=${sanitizers} ${sanitizer_flags})
    target_link_options(${target} PRIVATE -fsanitize=${sanitizers})
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# Sets `stem` to the path without its extension, and `id` to the same as a target's name.
macro(name_after path)
    string(REGEX REPLACE "\\.[a-z]+$" "" stem ${path})
    string(REPLACE / - id test-${stem})
endmacro()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(mpiexec ${CMAKE_CROSSCOMPILING_EMULATOR} ${PROJECT_BINARY_DIR}/bin/mpiexec)

file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${here} unit/*.c)
foreach(source IN LISTS unit_tests)
    name_after(${source})
    if(CMOCKA_FOUND)
        add_test_program(${stem} ${id} ${source})
        target_link_libraries(${id} PRIVATE core PkgConfig::CMOCKA)
    endif()
    add_timed_test(${stem} ${PROJECT_BINARY_DIR}/tests/${stem})
endforeach()

function(add_mpi_test source library)
    name_after(${source})
    string(REGEX REPLACE "^mpi" ${library} name ${stem})
    add_test_program(${name} ${id}-${library} ${source})
    target_include_directories(${id}-${library} PRIVATE mpi)
    target_compile_options(${id}-${library} PRIVATE -O1)
    target_link_libraries(${id}-${library} PRIVATE ${library} pthread)
    set_target_properties(${id}-${library} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    add_timed_test(${name} ${here}/mpi/run.sh ${PROJECT_BINARY_DIR}/bin/mpiexec ${here}/${source}
                   ${PROJECT_BINARY_DIR}/tests/${name} ${CMAKE_CROSSCOMPILING_EMULATOR})
endfunction()

file(GLOB mpi_tests CONFIGURE_DEPENDS RELATIVE ${here} mpi/*/*.c)
foreach(source IN LISTS mpi_tests)
    add_mpi_test(${source} mpi)
    foreach(library mpi_abi mpi_openmpi)
        if(TARGET ${library})
            add_mpi_test(${source} ${library})
        endif()
    endforeach()
endforeach()

# This measures its own memory, and AddressSanitizer would hold back 256 MiB of what it frees.
set_property(TEST mpi/rma/flood APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=1)

file(GLOB script_tests CONFIGURE_DEPENDS RELATIVE ${here} */test_*.sh */test_*.py)
foreach(script IN LISTS script_tests)
    name_after(${script})
    string(REPLACE /test_ / name ${stem})
    if(script MATCHES "py$")
        # Only a verbose unittest says which cases it skips.
        file(STRINGS ${script} uses_unittest REGEX "unittest\\.main")
        set(verbose "")
        if(uses_unittest)
            set(verbose --verbose)
        endif()
        add_timed_test(${name} python3 ${here}/${script} ${PROJECT_BINARY_DIR} ${verbose})
    else()
        add_timed_test(${name} bash ${here}/${script} ${PROJECT_BINARY_DIR})
    endif()
    set_tests_properties(${name} PROPERTIES COST 1) # the long ones start first
endforeach()

# This may first have to download a kernel.
set_tests_properties(verbs/short PROPERTIES TIMEOUT 900 COST 2)

# collectives/two_hosts runs these.
list(FILTER mpi_tests INCLUDE REGEX "^mpi/coll/")
list(TRANSFORM mpi_tests REPLACE "^mpi/coll/(.*)\\.c$" "test-mpi-coll-\\1-mpi")
add_dependencies(test-programs-collectives ${mpi_tests})

# A folder whose tests need more than this has its own list.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
