/* The tags of the messages on a file's private communicator. */
#ifndef IO_TAGS_H
#define IO_TAGS_H

enum { TAG_COUNTER_QUESTION, TAG_COUNTER_ANSWER, TAG_PARCEL, TAG_PARCEL_REPLY };

#endif
