# The static libraries. Each holds one object, so that the library's own names can be made local
# and never clash with a program's. MPI's names are weak, so that a profiling tool can replace them.

# `shared` is the library, made by add_library_with_twins(), whose objects follow.
function(add_static_twin shared)
    if(WEIR_SANITIZE OR CMAKE_CROSSCOMPILING)
        return()
    endif()
    set(twins ${CMAKE_CURRENT_BINARY_DIR}/${shared}_twins.ld)
    add_executable(${shared}_whole ${ARGN})
    add_dependencies(${shared}_whole ${shared})
    set_target_properties(${shared}_whole PROPERTIES SUFFIX .o LINKER_LANGUAGE C LINK_DEPENDS ${twins}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_options(${shared}_whole PRIVATE -r -nostdlib $<$<C_COMPILER_ID:GNU>:-no-pie>
                                                LINKER:--strip-debug)
    target_link_libraries(${shared}_whole PRIVATE ${twins})
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 9)
        target_link_options(${shared}_whole PRIVATE -flinker-output=nolto-rel)
    endif()

    set(archive ${PROJECT_BINARY_DIR}/lib/lib${shared}.a)
    add_custom_command(
        OUTPUT ${archive}
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --weaken-symbol=MPI_*
                --weaken-symbol=MPIX_* --weaken-symbol=mpi_* $<TARGET_FILE:${shared}_whole>
                ${shared}.o
        COMMAND ${CMAKE_AR} rcs ${archive} ${shared}.o
        DEPENDS ${shared}_whole VERBATIM)
    add_custom_target(${shared}_static ALL DEPENDS ${archive})
endfunction()

add_static_twin(mpi $<TARGET_OBJECTS:api_mpich> $<TARGET_OBJECTS:core_objects>)
if(TARGET mpi_whole)
    # An older linker cannot wrap with a function that is optimised at link time.
    set(no_loading ${src}/api/abi/mpich/static/no_loading.c)
    set_source_files_properties(${no_loading} PROPERTIES COMPILE_OPTIONS -fno-lto)
    target_sources(mpi_whole PRIVATE ${no_loading})
    target_include_directories(mpi_whole PRIVATE ${src})
    target_link_options(mpi_whole PRIVATE LINKER:--wrap=dlopen,--wrap=dlerror)
endif()
