#include "job/contact.h"

#include "job/pmi_line.h"

#include <stdlib.h>

void contact_export(const struct launcher_contact *contact)
{
    char text[2 * sizeof *contact + 1];
    hex_encode(contact, sizeof *contact, text);
    setenv(CONTACT_VARIABLE, text, 1);
}

bool contact_import(struct launcher_contact *contact)
{
    const char *text = getenv(CONTACT_VARIABLE);
    return text && hex_decode(text, contact, sizeof *contact);
}
