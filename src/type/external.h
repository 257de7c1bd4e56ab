/* external32, MPI's portable form of data: big-endian and IEEE, with sizes of its own. Integers
 * that are narrower there (long and wchar_t) keep their low bytes, as the standard says. */
#ifndef TYPE_EXTERNAL_H
#define TYPE_EXTERNAL_H

#include "type/datatype.h"

/* These convert `bytes` of the stream of `data`, an array of `type`, from `offset` on. Both ends
 * must be between elements. */
void external32_pack(const struct datatype *type, const struct buffer *data, size_t offset,
                     size_t bytes, void *to);
void external32_unpack(const struct datatype *type, const struct buffer *data, size_t offset,
                       size_t bytes, const void *from);

#endif
