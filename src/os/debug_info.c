#include "os/debug_info.h"

#include "base/memory.h"
#include "os/demangle.h"
#include "os/libdw.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A search among the compiler's records of calls. */
struct call_search {
    Dwarf_Addr return_address; /* given, or found */
    const char *tail_callee;   /* if set, a tail call to this is wanted, and not that address */
    Dwarf_Die callee;
};

static bool is_wanted_call(Dwarf_Die *call, struct call_search *search)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    if (dw.dwarf_formaddr(dw.dwarf_attr(call, DW_AT_call_return_pc, &attribute), &address) != 0 ||
        !dw.dwarf_formref_die(dw.dwarf_attr(call, DW_AT_call_origin, &attribute), &search->callee))
        return false;
    if (!search->tail_callee)
        return address == search->return_address;
    const char *name = dw.dwarf_diename(&search->callee);
    search->return_address = address;
    return dw.dwarf_attr(call, DW_AT_call_tail_call, &attribute) && name &&
           strcmp(name, search->tail_callee) == 0;
}

static bool find_call(Dwarf_Die *scope, struct call_search *search)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child))
        if (dw.dwarf_tag(&child) == DW_TAG_call_site ? is_wanted_call(&child, search)
                                                     : find_call(&child, search))
            return true;
    return false;
}

/* A function that ends with a call may have jumped there, leaving its own caller's address. Returns
 * the address after that jump, or 0. */
static Dwarf_Addr find_tail_call(Dwarf_Die *function, const struct code_address *code)
{
    struct call_search call = {.return_address = code->address};
    struct call_search jump = {.tail_callee = code->callee};
    bool jumped = code->callee[0] && find_call(function, &call) && find_call(&call.callee, &jump);
    return jumped ? jump.return_address : 0;
}

enum { NESTING_LIMIT = 32 };

/* A function, and those inlined in it, from the outside in. */
struct nesting {
    Dwarf_Die functions[NESTING_LIMIT];
    int count;
};

static bool search_scope(Dwarf_Die *scope, Dwarf_Addr address, bool in_every_function,
                         struct nesting *nesting)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool is_here = is_function && dw.dwarf_haspc(&child, address) > 0;
        if (is_function && !is_here && !in_every_function)
            continue;
        if (is_here && nesting->count < NESTING_LIMIT)
            nesting->functions[nesting->count++] = child;
        if (search_scope(&child, address, in_every_function && !is_here, nesting) || is_here)
            return true;
    }
    return false;
}

/* dwarf_getscopes() looks into no Fortran module, nor for a function inside another. The search for
 * those reads the whole unit, so it comes second. */
static bool find_nesting(Dwarf_Die *unit, Dwarf_Addr address, struct nesting *nesting)
{
    return search_scope(unit, address, false, nesting) ||
           search_scope(unit, address, true, nesting);
}

static void name_function(Dwarf_Die *function, struct source_line *line)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dw.dwarf_formstring(dw.dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    const char *name = dw.dwarf_diename(function);
    if (symbol && strncmp(symbol, "_Z", 2) == 0)
        demangle(symbol, line->function, sizeof line->function);
    else if (name)
        snprintf(line->function, sizeof line->function, "%.*s", (int)strcspn(name, "."), name);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dw.dwarf_formudata(dw.dwarf_attr(entry, name, &attribute), &number);
    return number;
}

/* Returns how many lines it wrote, which is 0 if the unit knows none. */
static int read_lines(Dwarf_Die *unit, Dwarf_Addr address, struct nesting *nesting,
                      struct source_line *lines, int limit)
{
    Dwarf_Line *row = dw.dwarf_getsrc_die(unit, address);
    const char *file = row ? dw.dwarf_linesrc(row, NULL, NULL) : NULL;
    Dwarf_Files *files;
    int number, count = 0;
    if (!file || dw.dwarf_lineno(row, &number) != 0 || dw.dwarf_getsrcfiles(unit, &files, NULL))
        return 0;
    for (int level = nesting->count - 1; file && count < limit; level--) {
        /* With too little room, the outermost matters more than those between. */
        struct source_line *line = &lines[count];
        count += count < limit - 1 || level <= 0;
        *line = (struct source_line){.line = number};
        snprintf(line->file, sizeof line->file, "%s", file);
        if (level >= 0)
            name_function(&nesting->functions[level], line);
        if (level <= 0)
            break;
        Dwarf_Die *inlined = &nesting->functions[level];
        file = dw.dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
        number = (int)number_of(inlined, DW_AT_call_line);
    }
    return count;
}

/* One byte before a return address is in the call itself. */
static int read_in(Dwfl_Module *module, const struct code_address *code, struct source_line *lines,
                   int limit)
{
    Dwarf_Die *unit = code->wants_lines ? libdw_unit_at(module, code->address - 1) : NULL;
    struct nesting nesting = {0}, jumper = {0};
    int count = 0;
    if (unit && find_nesting(unit, code->address - 1, &nesting)) {
        Dwarf_Addr jump = find_tail_call(&nesting.functions[0], code);
        if (jump && find_nesting(unit, jump - 1, &jumper))
            count = read_lines(unit, jump - 1, &jumper, lines, limit / 2);
    }
    if (unit)
        count += read_lines(unit, code->address - 1, &nesting, lines + count, limit - count);

    /* The symbol has the scope of a C++ function, even one that is not exported. */
    struct source_line *outermost = &lines[MAX(count, 1) - 1];
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        dw.dwfl_module_addrinfo(module, code->address - 1, &offset, &symbol, NULL, NULL, NULL);
    if (name && offset < symbol.st_size &&
        (!outermost->function[0] || strncmp(name, "_Z", 2) == 0)) {
        demangle(name, outermost->function, sizeof outermost->function);
        outermost->offset = offset + 1;
    }
    return MAX(count, 1);
}

struct module_file {
    char path[256];
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it cannot be read */
    struct module_file *next;
};

static struct module_file *open_files;
static bool keeps_files;

void debug_info_keep_files(void)
{
    keeps_files = true;
}

static struct module_file *file_open(const char *path)
{
    for (struct module_file *file = open_files; file; file = file->next)
        if (strcmp(file->path, path) == 0)
            return file;
    struct module_file *file = memory_zeroed(1, sizeof *file);
    snprintf(file->path, sizeof file->path, "%s", path);
    file->module = libdw_open(path, &file->session);
    file->next = open_files;
    return open_files = file;
}

void debug_info_release(void)
{
    while (open_files && !keeps_files) {
        struct module_file *file = open_files;
        open_files = file->next;
        dw.dwfl_end(file->session);
        free(file);
    }
}

int debug_info_read(const struct code_address *code, struct source_line *lines, int limit)
{
    lines[0] = (struct source_line){0};
    Dwfl_Module *module = libdw_load() ? file_open(code->path)->module : NULL;
    return module ? read_in(module, code, lines, limit) : 1;
}
