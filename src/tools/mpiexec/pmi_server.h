/* The launcher's end of PMI-1. It does no input or output: it turns a line into an answer. */
#ifndef TOOLS_MPIEXEC_PMI_SERVER_H
#define TOOLS_MPIEXEC_PMI_SERVER_H

#include "job/pmi_line.h"
#include "job/store.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/roll.h"

enum stage { STAGE_OUTSIDE, STAGE_JOINED, STAGE_IN_BARRIER, STAGE_FINALIZED };

struct pmi_server {
    const struct launch_plan *plan;
    int job_number;
    enum stage *stages; /* by rank */
    int barrier_count;
    struct roll roll;
    struct store values;
};

struct pmi_answer {
    enum { ANSWER_NONE, ANSWER_RANK, ANSWER_EVERYBODY, ANSWER_ABORT, ANSWER_REFUSE } kind;
    int status; /* of an abort */
    char line[PMI_LINE_BYTES];
};

void pmi_server_start(struct pmi_server *server, const struct launch_plan *plan, int job_number);

/* Cuts `request` up in place. */
void pmi_server_answer(struct pmi_server *server, int rank, char *request,
                       struct pmi_answer *answer);

#endif
