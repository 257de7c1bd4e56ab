/* The receiving side: where an arriving message meets a receive, whichever comes first. */
#ifndef MSG_RECEIVE_H
#define MSG_RECEIVE_H

#include "msg/engine.h"

bool receive_on_eager(struct peer *peer, struct parcel parcel);
bool receive_on_announce(struct peer *peer, struct parcel parcel);

/* Completes a receive whose data has all come. */
void receive_end(struct request *receive);

#endif
