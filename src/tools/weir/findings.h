/* What a recording says is wrong with a job, in plain words, the gravest first. */
#ifndef TOOLS_WEIR_FINDINGS_H
#define TOOLS_WEIR_FINDINGS_H

#include "tools/weir/recording.h"

#include <jansson.h>

/* An array that is never empty. */
json_t *findings_of(const struct recording *recording);

#endif
