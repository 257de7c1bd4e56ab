/* The limit on open files, of which the usual soft one is 1024. */
#ifndef OS_DESCRIPTORS_H
#define OS_DESCRIPTORS_H

#include "base/common.h"

/* Raises it, as far as the hard limit allows, to leave the program room beside that many sockets.
 */
void descriptors_make_room(size_t socket_count);

#endif
