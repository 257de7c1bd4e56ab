/* Published names, with no server: each is a file in a folder that only its user can enter, and so
 * is known wherever that folder is. Its publisher keeps it locked, which tells it from one that a
 * killed process has left. */
#ifndef DYNAMIC_NAMES_H
#define DYNAMIC_NAMES_H

#include "base/error.h"

enum { SERVICE_NAME_LIMIT = 1024, PORT_NAME_LIMIT = 1023 };

enum error name_publish(const char *service, const char *port);
enum error name_unpublish(const char *service, const char *port);
enum error name_look_up(const char *service, char *port, size_t port_bytes);

/* Unpublishes what this process has left. */
void names_stop(void);

#endif
