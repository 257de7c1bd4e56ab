/* Which of a host's network adapters a rank takes. */
#ifndef LINK_OFI_ADAPTER_H
#define LINK_OFI_ADAPTER_H

#include <rdma/fabric.h>

/* Of `first` and the offers after it with the same provider and network, the one whose adapter is
 * nearest to this rank's processors. A host's ranks take turns among equals. An adapter on another
 * network is never taken, since the peers' choices might not reach it. */
const struct fi_info *adapter_choose(const struct fi_info *first);

#endif
