#include "os/variables.h"

#include "base/map.h"
#include "base/memory.h"
#include "os/libdw.h"
#include "os/stack.h"

/* The locations that are understood: a fixed address, or an offset from a register. */
enum { BASE_NONE = -3, BASE_FILE, BASE_CANONICAL_FRAME };

struct location {
    int base;
    intptr_t offset;
    bool is_indirect; /* the word there has the address, or the value */
};

struct declaration {
    const char *name;
    Dwarf_Die type; /* for a pointer or an array of varying length, that of an element */
    size_t type_bytes;
    struct location location;
    struct location last_index; /* of an array of varying length */
    Dwarf_Word line;
    bool is_in_scope, is_pointer;
};

struct declaration_list {
    struct declaration *items;
    size_t count;
};

enum source_language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_OTHER };

/* What can be seen from a return address. */
struct code_scope {
    uintptr_t bias;
    enum source_language language;
    struct declaration_list locals;
    const struct declaration_list *globals;
};

/* Types. */

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formref_die(dw.dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dw.dwarf_peel_type(type, type) == 0;
}

static size_t size_of(Dwarf_Die *type)
{
    Dwarf_Word bytes;
    return dw.dwarf_aggregate_size(type, &bytes) == 0 ? bytes : 0;
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formudata(dw.dwarf_attr(entry, name, &attribute), number) == 0;
}

static struct declared_scalar scalar_of_base(Dwarf_Die *type)
{
    Dwarf_Word encoding = 0;
    read_number(type, DW_AT_encoding, &encoding);
    struct declared_scalar scalar = {SCALAR_INTEGRAL, size_of(type), dw.dwarf_diename(type)};
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        scalar.kind = SCALAR_REAL;
    else if (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned)
        scalar.kind = encoding == DW_ATE_signed ? SCALAR_SIGNED : SCALAR_UNSIGNED;
    scalar.bytes /= encoding == DW_ATE_complex_float ? 2 : 1;
    return scalar;
}

static struct declared_scalar scalar_in(Dwarf_Die *type, size_t offset)
{
    Dwarf_Die inner, member;
    Dwarf_Word start, bits;
    switch (dw.dwarf_tag(type)) {
    case DW_TAG_base_type:
        return scalar_of_base(type);
    case DW_TAG_enumeration_type:
        return (struct declared_scalar){SCALAR_INTEGRAL, size_of(type), "an enumeration"};
    case DW_TAG_pointer_type:
        return (struct declared_scalar){SCALAR_INTEGRAL, sizeof(void *), "a pointer"};
    case DW_TAG_array_type:
        if (size_of(type) > 0 && type_of(type, &inner) && size_of(&inner) > 0)
            return scalar_in(&inner, offset % size_of(&inner));
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        for (int end = dw.dwarf_child(type, &member); !end;
             end = dw.dwarf_siblingof(&member, &member))
            if (read_number(&member, DW_AT_data_member_location, &start) &&
                !read_number(&member, DW_AT_bit_size, &bits) && type_of(&member, &inner) &&
                offset - start < size_of(&inner))
                return scalar_in(&inner, offset - start);
        break;
    }
    return (struct declared_scalar){0};
}

struct declared_scalar variable_scalar_at(const struct variable *variable, size_t offset)
{
    Dwarf_Die type = variable->declaration->type;
    return scalar_in(&type, offset % variable->declaration->type_bytes);
}

/* Declarations. */

struct scope_reader {
    Dwarf_Addr address;
    struct location frame_base;
    bool is_fortran;
    struct declaration_list *list;
    bool is_in_inlined_code;
};

static struct location read_location(const struct scope_reader *reader, Dwarf_Die *entry,
                                     unsigned name)
{
    struct location location = {.base = BASE_NONE};
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    if (dw.dwarf_getlocation_addr(dw.dwarf_attr(entry, name, &attribute), reader->address, &steps,
                                  &count, 1) != 1 ||
        !(count == 1 || (count == 2 && steps[1].atom == DW_OP_deref)))
        return location;
    int code = steps[0].atom;
    Dwarf_Addr number = steps[0].number;
    Dwarf_Attribute indexed;
    if (code == DW_OP_addrx && dw.dwarf_getlocation_attr(&attribute, steps, &indexed) == 0 &&
        dw.dwarf_formaddr(&indexed, &number) == 0)
        code = DW_OP_addr;
    if (code == DW_OP_fbreg)
        location = reader->frame_base;
    else if (code == DW_OP_addr && number)
        location.base = BASE_FILE;
    else if (code == DW_OP_call_frame_cfa)
        location.base = BASE_CANONICAL_FRAME;
    else if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        location.base = code - DW_OP_breg0;
    else if (code >= DW_OP_reg0 && code <= DW_OP_reg31 && name == DW_AT_frame_base)
        location.base = code - DW_OP_reg0;
    location.offset += (intptr_t)number;
    location.is_indirect |= count == 2;
    return location;
}

static void add_declaration(struct declaration_list *list, struct declaration *declared)
{
    declared->type_bytes = size_of(&declared->type);
    if (declared->type_bytes == 0)
        return;
    if ((list->count & (list->count - 1)) == 0)
        list->items = memory_resize(list->items, 2 * list->count + 1, sizeof *declared);
    list->items[list->count++] = *declared;
}

static void read_variable(const struct scope_reader *reader, Dwarf_Die *entry, bool is_in_scope)
{
    struct declaration declared = {.name = dw.dwarf_diename(entry),
                                   .location = read_location(reader, entry, DW_AT_location),
                                   .last_index.base = BASE_NONE,
                                   .is_in_scope = is_in_scope};
    Dwarf_Die whole, range;
    read_number(entry, DW_AT_decl_line, &declared.line);
    declared.name = declared.name ? declared.name : "a temporary";
    if (declared.location.base == BASE_NONE || !type_of(entry, &whole))
        return;
    declared.type = whole;
    int tag = dw.dwarf_tag(&whole);
    if (declared.location.is_indirect) {
        if (tag != DW_TAG_array_type || reader->is_fortran || !type_of(&whole, &declared.type))
            return;
        if (dw.dwarf_child(&whole, &range) == 0 && dw.dwarf_siblingof(&range, &whole) != 0)
            declared.last_index = read_location(reader, &range, DW_AT_upper_bound);
    }
    add_declaration(reader->list, &declared);

    /* A pointer is a variable, and also says something of its target. */
    declared.is_pointer = declared.location.is_indirect = true;
    if (tag == DW_TAG_pointer_type && type_of(&whole, &declared.type))
        add_declaration(reader->list, &declared);
}

/* A common block is left out: a buffer may run on from one of its variables to the next. */
static void read_variables(struct scope_reader *reader, Dwarf_Die *scope, bool is_in_scope)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dw.dwarf_haspc(&child, reader->address) > 0)
            reader->is_in_inlined_code = true;
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            read_variable(reader, &child, is_in_scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            read_variables(reader, &child, dw.dwarf_haspc(&child, reader->address) > 0);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module)
            read_variables(reader, &child, true);
    }
}

static bool find_function(Dwarf_Die *scope, Dwarf_Addr address, bool is_fortran,
                          Dwarf_Die *function)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        *function = child;
        if (tag == DW_TAG_subprogram && dw.dwarf_haspc(&child, address) > 0)
            return true;
        if ((is_fortran || tag == DW_TAG_namespace) &&
            find_function(&child, address, is_fortran, function))
            return true;
    }
    return false;
}

static Dwfl_Module *module_of(const struct mapped_file *file)
{
    static struct map modules, sessions;
    if (!map_get(&sessions, file->bias)) {
        Dwfl *session;
        Dwfl_Module *module = libdw_open(file->path, &session);
        map_set(&sessions, file->bias, session);
        if (module)
            map_set(&modules, file->bias, module);
    }
    return map_get(&modules, file->bias);
}

static enum source_language language_of(Dwarf_Die *unit)
{
    Dwarf_Word language = 0;
    read_number(unit, DW_AT_language, &language);
    switch (language) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return LANGUAGE_C;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return LANGUAGE_FORTRAN;
    default:
        return LANGUAGE_OTHER;
    }
}

static void read_scope(struct code_scope *scope, uintptr_t address)
{
    static struct map globals_by_unit;
    struct mapped_file file;
    if (!mapped_file_find(address, &file) || file_is_mpi(file.path) ||
        file_is_installed(file.path) || file_is_interpreter(file.path) || !libdw_load())
        return;
    Dwfl_Module *module = module_of(&file);
    Dwarf_Die *unit = module ? libdw_unit_at(module, address - file.bias) : NULL, function;
    if (!unit)
        return;
    scope->language = language_of(unit);
    bool is_fortran = scope->language == LANGUAGE_FORTRAN;
    struct scope_reader reader = {address - file.bias,
                                  {.base = BASE_NONE},
                                  is_fortran,
                                  .list = map_get(&globals_by_unit, (uintptr_t)unit)};
    if (!reader.list) {
        reader.list = memory_zeroed(1, sizeof *reader.list);
        map_set(&globals_by_unit, (uintptr_t)unit, reader.list);
        read_variables(&reader, unit, true);
    }
    scope->globals = reader.list;
    scope->bias = file.bias;
    if (!find_function(unit, reader.address, is_fortran, &function))
        return;
    reader.frame_base = read_location(&reader, &function, DW_AT_frame_base);
    reader.list = &scope->locals;
    read_variables(&reader, &function, true);

    /* The debug information lets a scope begin before its declarations. */
    int line;
    if (!reader.is_in_inlined_code &&
        dw.dwarf_lineno(dw.dwarf_getsrc_die(unit, reader.address), &line) == 0)
        for (size_t i = 0; i < scope->locals.count; i++)
            scope->locals.items[i].is_in_scope &= scope->locals.items[i].line <= (Dwarf_Word)line;
}

static const struct code_scope *scope_at(const void *return_address)
{
    static struct map scopes;
    struct code_scope *scope = map_get(&scopes, (uintptr_t)return_address);
    if (!scope) {
        scope = memory_zeroed(1, sizeof *scope);
        map_set(&scopes, (uintptr_t)return_address, scope);
        read_scope(scope, (uintptr_t)return_address - 1);
    }
    return scope;
}

/* Variables. */

/* 0 if it cannot be told. */
static __attribute__((no_sanitize_address)) uintptr_t
evaluate(struct location location, const struct call_frame *frame, uintptr_t bias)
{
    uintptr_t base = location.base == BASE_CANONICAL_FRAME ? frame->end
                     : location.base >= 0 ? call_frame_register(frame, (unsigned)location.base)
                                          : 0;
    uintptr_t address = (location.base == BASE_FILE ? bias : base) + (uintptr_t)location.offset;
    if (location.base != BASE_FILE && (address < frame->stack_pointer || address >= frame->end))
        return 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the debug information gives a number */
    return location.is_indirect ? *(const uintptr_t *)address : address;
}

static bool has_byte(const struct declaration *declaration, const struct call_frame *frame,
                     const struct code_scope *scope, uintptr_t address, struct variable *variable)
{
    uintptr_t bias = scope->bias;
    if (declaration->location.is_indirect && !declaration->is_in_scope)
        return false;
    *variable = (struct variable){.name = declaration->name,
                                  .address = evaluate(declaration->location, frame, bias),
                                  .bytes = declaration->type_bytes,
                                  .is_in_scope = declaration->is_in_scope,
                                  .is_target = declaration->is_pointer,
                                  .is_fortran = scope->language == LANGUAGE_FORTRAN,
                                  .is_doubtful = scope->language != LANGUAGE_C &&
                                                 declaration->location.base != BASE_FILE,
                                  .declaration = declaration};
    if (!declaration->location.is_indirect)
        return variable->address && address - variable->address < variable->bytes;

    /* Before its declaration is reached, an array of varying length has any address. */
    uintptr_t last = evaluate(declaration->last_index, frame, bias);
    variable->bytes *= last > 0 && declaration->last_index.is_indirect ? last + 1 : 0;
    return address == variable->address &&
           (declaration->is_pointer || (address >= frame->stack_pointer && address < frame->end));
}

int variables_find(const struct call_frame *frames, int frame_count, uintptr_t address,
                   struct variable *found, int limit)
{
    int count = 0;
    for (const struct call_frame *frame = frames; frame < frames + frame_count; frame++) {
        const struct code_scope *scope = scope_at(frame->return_address);
        const struct declaration_list *lists[] = {&scope->locals, scope->globals};
        for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
            for (size_t j = 0; j < lists[i]->count && count < limit; j++)
                count += has_byte(&lists[i]->items[j], frame, scope, address, &found[count]);
    }
    return count;
}
