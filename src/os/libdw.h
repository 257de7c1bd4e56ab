/* libdw of elfutils, which a process loads only once it has a stack to walk or to name. */
#ifndef OS_LIBDW_H
#define OS_LIBDW_H

#include "base/common.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(X)                                                                         \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_build_id_find_elf)      \
    X(dwfl_build_id_find_debuginfo) X(dwfl_module_nextcu) X(dwfl_module_addrinfo) X(dwarf_haspc)   \
    X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_diename) X(dwarf_tag)             \
    X(dwarf_attr) X(dwarf_formaddr) X(dwarf_formref_die) X(dwarf_child) X(dwarf_siblingof)         \
    X(dwarf_attr_integrate) X(dwarf_formstring) X(dwarf_formudata) X(dwarf_getsrcfiles)            \
    X(dwarf_filesrc) X(dwfl_addrmodule) X(dwfl_module_info) X(dwfl_report_begin_add)               \
    X(dwfl_attach_state) X(dwfl_getthread_frames) X(dwfl_frame_pc)                                 \
    X(dwfl_thread_state_registers) X(dwfl_thread_state_register_pc)                                 \
    X(dwarf_peel_type) X(dwarf_aggregate_size) X(dwarf_getlocation_addr) X(dwarf_getlocation_attr)
/* clang-format on */
#define LIBDW_DECLARE(name) __typeof__(name) *(name);

extern struct libdw {
    LIBDW_FUNCTIONS(LIBDW_DECLARE)
} dw;

/* False if the host lacks it. */
bool libdw_load(void);

/* A file, at the addresses that it gives itself; NULL if it cannot be read. The caller ends the
 * session either way. */
Dwfl_Module *libdw_open(const char *path, Dwfl **session);

/* The compilation unit that has that code, or NULL. */
Dwarf_Die *libdw_unit_at(Dwfl_Module *module, Dwarf_Addr address);

#endif
