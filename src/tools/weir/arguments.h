/* The command line of a subcommand that looks at a job. */
#ifndef TOOLS_WEIR_ARGUMENTS_H
#define TOOLS_WEIR_ARGUMENTS_H

#include <popt.h>

/* Fills in the options, and returns JOB, or NULL. Ends the tool on a mistake. */
const char *arguments_parse(int count, char **words, const struct poptOption *options);

#endif
