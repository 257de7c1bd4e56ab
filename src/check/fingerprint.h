/* Type signatures in sixteen bytes, which ranks can send to each other and compare. */
#ifndef CHECK_FINGERPRINT_H
#define CHECK_FINGERPRINT_H

#include "check/finding.h"
#include "type/datatype.h"

struct fingerprint {
    uint64_t bytes;
    uint32_t hash;    /* of the sequence of formats, in which MPI_INT is the same as MPI_INT32_T */
    uint8_t parts[4]; /* the first basic types that occur; MPI_PACKED comes first, wherever it is */
};

/* Of the first `bytes` of an array of `type`, less any element that this cuts in two. */
struct fingerprint fingerprint_of(const struct datatype *type, size_t bytes);

/* False if one that came from another process is not safe to use. */
bool fingerprint_is_valid(const struct fingerprint *print);

/* The rule that data breaks if it is sent as one and received as the other; NULL if none. */
const struct check_rule *fingerprints_clash(const struct fingerprint *one,
                                            const struct fingerprint *other);

/* "4 MPI_INT", or "24 bytes of MPI_INT, MPI_DOUBLE". */
struct fingerprint_text {
    char chars[192];
};
struct fingerprint_text fingerprint_text(const struct fingerprint *print);

#endif
