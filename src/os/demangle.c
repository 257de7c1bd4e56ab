#include "os/demangle.h"

#include "os/library_names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The caller frees the result. A host that runs C++ programs has the library. */
static char *demangle_cxx(const char *symbol)
{
    static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *bytes, int *status);
    void *library = cxa_demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        *(void **)&cxa_demangle = dlsym(library, "__cxa_demangle");
    int status;
    return cxa_demangle ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
}

/* Past the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at)
{
    int depth = 0;
    do
        depth += (strchr("<([", *at) != NULL) - (strchr(">)]", *at) != NULL);
    while (*++at && depth > 0);
    return at;
}

/* Keeps the qualified name, out of "void a::b<int>::c(double) const". */
static void shorten_cxx(const char *whole, char *name, size_t name_bytes)
{
    size_t length = 0;
    for (const char *at = whole, *next; *at; at = next) {
        const char *symbol = text_after(at, "operator"), *piece = at;
        size_t piece_bytes = 0;
        next = at + 1;
        if (symbol) {
            next = text_after(symbol, "()") ? symbol + 2 : symbol + strspn(symbol, "<>=-[] ");
            piece_bytes = (size_t)(next - at);
        } else if (*at == '<') {
            next = skip_brackets(at);
            piece = "<...>", piece_bytes = strlen(piece);
        } else if (*at == '(' || *at == '[') {
            next = skip_brackets(at);
            next += strspn(next, " ") + (text_after(next, " const") ? strlen("const") : 0);
            next += length == 0 && text_after(next, "::") ? 2 : 0; /* an anonymous namespace */
        } else if (*at == ' ') {
            length = 0; /* that was the return type */
        } else {
            piece_bytes = 1;
        }
        piece_bytes = MIN(piece_bytes, name_bytes - 1 - length);
        memcpy(name + length, piece, piece_bytes);
        length += piece_bytes;
    }
    name[length] = '\0';
}

void demangle(const char *symbol, char *name, size_t name_bytes)
{
    char *plain = strndup(symbol, strcspn(symbol, ".@"));
    char *whole = plain && text_after(plain, "_Z") ? demangle_cxx(plain) : NULL;
    const char *procedure = plain && text_after(plain, "__") ? strstr(plain + 2, "_MOD_") : NULL;
    if (whole)
        shorten_cxx(whole, name, name_bytes);
    else if (procedure)
        snprintf(name, name_bytes, "%.*s::%s", (int)(procedure - plain - 2), plain + 2,
                 procedure + strlen("_MOD_"));
    else if (plain && text_equals(plain, "MAIN__"))
        snprintf(name, name_bytes, "MAIN");
    else
        snprintf(name, name_bytes, "%s", plain ? plain : symbol);
    free(whole);
    free(plain);
}
