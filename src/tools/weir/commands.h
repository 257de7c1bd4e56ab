/* The subcommands of `weir`, one in each file. main.c lists them, and answers --help for them.
 * Each gets the command line from its own name on, and returns the exit status. */
#ifndef TOOLS_WEIR_COMMANDS_H
#define TOOLS_WEIR_COMMANDS_H

int exec_main(int count, char **words);
int frames_main(int count, char **words);
int info_main(int count, char **words);
int ps_main(int count, char **words);
int report_writer_main(int count, char **words);
int selftest_main(int count, char **words);
int top_main(int count, char **words);
int where_main(int count, char **words);

#endif
