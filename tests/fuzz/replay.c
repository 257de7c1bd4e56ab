/* replay FILE...: gives each file to a fuzz target once, under any compiler. */
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t contents[MIB];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        assert(file);
        size_t bytes = fread(contents, 1, sizeof contents, file);
        fclose(file);
        fprintf(stderr, "%s\n", argv[i]);
        uint8_t *exact = memory_duplicate(contents, bytes); /* so that reading past it shows */
        LLVMFuzzerTestOneInput(exact, bytes);
        free(exact);
    }
    return argc < 2;
}
