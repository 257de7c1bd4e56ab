/* Finding programs. Each function returns a path for the caller to free, or NULL. */
#ifndef OS_EXECUTABLE_H
#define OS_EXECUTABLE_H

/* The first runnable `name` in the folders of `search`, written like PATH. Relative folders start
 * from `base`, if there is one. */
char *executable_search(const char *name, const char *search, const char *base);

/* As mpiexec does: in `search`, then in `base`, and then in the working folder. */
char *executable_locate(const char *name, const char *search, const char *base);

/* One of the tools in the tree that this library is installed in. It need not exist. For a static
 * program, that is the tree of the first `weir` in PATH. */
char *executable_of_weir(const char *name);

#endif
