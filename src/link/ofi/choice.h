/* The provider and the adapter that this process uses between hosts, for showing to people. */
#ifndef LINK_OFI_CHOICE_H
#define LINK_OFI_CHOICE_H

/* Plain data. Both are empty until the fabric has been opened. */
struct fabric_choice {
    char provider[24], adapter[32];
};

const struct fabric_choice *fabric_choice(void);

#endif
