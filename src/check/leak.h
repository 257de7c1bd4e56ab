/* Where the program got each handle, so that those it leaves behind can be named in the end.
 * Nothing is done when one is freed: the objects' own tables say what is left. */
#ifndef CHECK_LEAK_H
#define CHECK_LEAK_H

#include "check/site.h"

struct request;

enum leak_kind {
    LEAK_COMM,
    LEAK_GROUP,
    LEAK_DATATYPE,
    LEAK_OP,
    LEAK_INFO,
    LEAK_KEYVAL,
    LEAK_ERRHANDLER,
    LEAK_WINDOW,
    LEAK_FILE,
    LEAK_MESSAGE,
    LEAK_REQUEST,
    LEAK_KIND_COUNT,
};

/* The current call gives the program that handle. It does nothing unless the job is checked. */
COLD void leak_watch(enum leak_kind kind, uint32_t index);

/* For an object that may outlive its handle, and does not say so. */
COLD void leak_forget(enum leak_kind kind, uint32_t index);

COLD void leak_watch_request(const struct request *request, const struct check_site *site);

/* For a request that no other check follows. Returns it, or if it is shared, one of its own. */
COLD const struct request *leak_watch_other_request(const struct request *request);

/* A persistent request has been started; or is waited for while it is inactive. */
COLD void leak_note_start(const struct request *request);
COLD void leak_note_idle_wait(const struct request *request);

void leaks_tell(void);

#endif
