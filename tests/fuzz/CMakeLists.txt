# Each target is linked to libFuzzer if WEIR_FUZZ is on, and otherwise to replay.c. Either way it
# runs under the sanitizers, on its own copy of the layers that it needs.

set(sanitizers address,undefined)
if(WEIR_FUZZ)
    string(APPEND sanitizers ,fuzzer)
else()
    set(main replay.c)
endif()

set(sources ${core_sources})
list(FILTER sources EXCLUDE REGEX "/src/(coll|comm|io|rma)/|/type/(kernel|op)\\.c$")
foreach(part common/tool mpiexec/flags mpiexec/flag_table mpiexec/hosts mpiexec/output_files
             mpiexec/plan mpiexec/pmi_server mpiexec/roll mpiexec/policy mpiexec/text_file)
    list(APPEND sources ${src}/tools/${part}.c)
endforeach()
add_library(fuzzed STATIC EXCLUDE_FROM_ALL ${sources} ../sim/network.c ../sim/world.c)
target_include_directories(fuzzed PUBLIC ${src})
target_include_directories(fuzzed SYSTEM PRIVATE ${LOADED_INCLUDE_DIRS})
sanitize_target(fuzzed ${sanitizers})
if(NOT WEIR_FUZZ)
    target_compile_options(fuzzed PRIVATE -O0) # a replay takes less time than the compiler
endif()

foreach(name frames hosts packets pmi settings)
    add_test_program(fuzz/${name} test-fuzz-${name} ${name}.c ${main})
    target_link_libraries(test-fuzz-${name} PRIVATE fuzzed)
    sanitize_target(test-fuzz-${name} ${sanitizers})
    file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
    add_timed_test(fuzz/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} ${corpus})
endforeach()
