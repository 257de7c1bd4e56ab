#include "fortran/arguments.h"

#include <stdio.h>
#include <string.h>

void indexes_to_fortran(int *indexes, int count)
{
    for (int i = 0; i < count; i++)
        if (indexes[i] >= 0)
            indexes[i]++;
}

void *fortran_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory) {
        fprintf(stderr, "weir: no memory for %zu bytes of a Fortran call's arguments\n", bytes);
        PMPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memory;
}

/* Returns the length that is left. */
static size_t trim(const char **chars, size_t length, bool trim_front)
{
    while (length > 0 && (*chars)[length - 1] == ' ')
        length--;
    for (; trim_front && length > 0 && **chars == ' '; ++*chars)
        length--;
    return length;
}

char *string_to_c(const char *chars, size_t length, bool trim_front, size_t room)
{
    length = trim(&chars, length, trim_front);
    return memcpy(fortran_allocate(length + room + 1), chars, length);
}

void string_to_fortran(const char *string, char *chars, size_t length)
{
    size_t used = strnlen(string, length);
    memcpy(chars, string, used);
    memset(chars + used, ' ', length - used);
}

int rows_at_root(int rows, int root, MPI_Fint comm)
{
    int rank = -1;
    PMPI_Comm_rank(PMPI_Comm_f2c(comm), &rank);
    return rank == root && rows > 0 ? rows : 0;
}

/* Copies `count` strings, `step` bytes apart, to zeroed `text`, and points `words` at them. */
static void words_copy(char **words, char *text, const char *chars, size_t length, size_t step,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *word = chars + i * step;
        size_t used = trim(&word, length, true);
        words[i] = memcpy(text + i * (length + 1), word, used);
    }
}

static size_t argument_count(const char *row, size_t length, size_t step)
{
    size_t count = 0;
    while (trim(&(const char *){row + count * step}, length, false) > 0)
        count++;
    return count;
}

static char **words_to_c(const char *chars, size_t length, size_t count)
{
    char **words = fortran_allocate((count + 1) * sizeof *words + count * (length + 1));
    words_copy(words, (char *)(words + count + 1), chars, length, length, count);
    return words;
}

char **array_of_commands_to_c(const char *commands, size_t length, int rows)
{
    return words_to_c(commands, length, (size_t)rows);
}

char **argv_to_c(const char *argv, size_t length, int rows)
{
    return rows == 0 || is_argv_null(argv)
               ? NULL
               : words_to_c(argv, length, argument_count(argv, length, length));
}

/* Fortran keeps the array by columns, so a command's arguments lie `rows` strings apart. */
char ***array_of_argv_to_c(const char *argv, size_t length, int rows)
{
    if (rows == 0 || is_argv_null(argv))
        return NULL;
    size_t row_count = (size_t)rows, step = row_count * length, total = 0;
    for (size_t row = 0; row < row_count; row++)
        total += argument_count(argv + row * length, length, step) + 1;
    char ***lists = fortran_allocate((row_count + total) * sizeof(char *) + total * (length + 1));
    char **words = (char **)(lists + row_count), *text = (char *)(words + total);
    for (size_t row = 0, used = 0; row < row_count; row++) {
        size_t count = argument_count(argv + row * length, length, step);
        lists[row] = words + used;
        words_copy(lists[row], text + used * (length + 1), argv + row * length, length, step,
                   count);
        used += count + 1;
    }
    return lists;
}
