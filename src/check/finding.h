/* Findings: what a check tells the user. Each is printed at once, and once on a host for its rule
 * and its places. A rank that has printed an error exits with CHECK_EXIT_STATUS in place of 0.
 *
 *     static const struct check_rule rule = {FINDING_ERROR, "type-mismatch", "Use one type."};
 *     struct finding *finding = finding_begin(&rule, sent_at, received_at);
 *     if (finding) {
 *         finding_add_party(finding, sender, sent_at, "sends %s", ...);
 *         finding_add_party(finding, job.rank, received_at, "receives %s", ...);
 *         finding_end(finding, "a message is received as another type than it was sent as");
 *     }
 *
 * Any thread may do this, with or without the library's lock, and so may a packet's handler. */
#ifndef CHECK_FINDING_H
#define CHECK_FINDING_H

#include "check/site.h"

enum { CHECK_EXIT_STATUS = 87 };

enum finding_level {
    FINDING_NOTE,  /* legal, but suspect */
    FINDING_ERROR, /* the standard forbids it */
    FINDING_FATAL, /* the same, and the job cannot go on */
};

struct check_rule {
    enum finding_level level;
    const char *name;   /* as in docs/checking.md and WEIR_CHECK_IGNORE */
    const char *remedy; /* a sentence */
};

struct finding;

/* NULL if it has been told, or the user ignores it; asking again is cheap. Either site may be NULL,
 * and their order does not matter. */
struct finding *finding_begin(const struct check_rule *rule, const struct check_site *one,
                              const struct check_site *other);

/* Adds the line "rank 1, in MPI_Send, DEED", and the site's frames. */
void finding_add_party(struct finding *finding, int process, const struct check_site *site,
                       const char *deed, ...) PRINTF_LIKE(4, 5);

/* Prints it, under a headline that starts in lower case, and frees it. */
void finding_end(struct finding *finding, const char *headline, ...) PRINTF_LIKE(2, 3);

/* All three steps, for a finding about one call of this rank. */
void finding_tell(const struct check_rule *rule, const struct check_site *site,
                  const char *headline, ...) PRINTF_LIKE(3, 4);

/* For one that has been worded elsewhere, and is known to be new. */
void finding_print(const struct check_rule *rule, const char *text);

/* Of those that this rank has printed. */
unsigned findings_error_count(void);

#endif
