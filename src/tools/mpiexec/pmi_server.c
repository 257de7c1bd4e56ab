#include "tools/mpiexec/pmi_server.h"

#include "base/memory.h"
#include "os/words.h"

#include <stdio.h>

enum { KEY_LIMIT = 64, VALUE_LIMIT = 1024 };

PRINTF_LIKE(2, 3) static void reply(struct pmi_answer *answer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(answer->line, sizeof answer->line, format, arguments);
    va_end(arguments);
    answer->kind = ANSWER_RANK;
}

void pmi_server_start(struct pmi_server *server, const struct launch_plan *plan, int job_number)
{
    *server = (struct pmi_server){
        .plan = plan,
        .job_number = job_number,
        .stages = memory_zeroed((size_t)plan->rank_count, sizeof *server->stages),
    };
    roll_init(&server->roll, plan->rank_count);
    /* For programs with MPICH linked in, which learn from this that they share a host. */
    char *mapping = string_format("(vector,(0,1,%d))", plan->rank_count);
    store_put(&server->values, "PMI_process_mapping", mapping, strlen(mapping) + 1);
    free(mapping);
}

static void answer_barrier(struct pmi_server *server, int rank, struct pmi_answer *answer)
{
    if (server->stages[rank] != STAGE_JOINED)
        return;
    server->stages[rank] = STAGE_IN_BARRIER;
    answer->kind = ANSWER_NONE;
    if (++server->barrier_count < server->plan->rank_count)
        return;
    for (; server->barrier_count > 0; server->barrier_count--)
        server->stages[server->barrier_count - 1] = STAGE_JOINED;
    reply(answer, "cmd=barrier_out\n");
    answer->kind = ANSWER_EVERYBODY;
}

static void answer_put(struct pmi_server *server, const struct pmi_line *line,
                       struct pmi_answer *answer)
{
    const char *value = pmi_line_field(line, "value");
    if (strlen(value) > VALUE_LIMIT) {
        reply(answer, "cmd=put_result rc=-1 msg=value_too_long\n");
        return;
    }
    store_put(&server->values, pmi_line_field(line, "key"), value, strlen(value) + 1);
    reply(answer, "cmd=put_result rc=0\n");
}

static void answer_get(const struct pmi_server *server, const struct pmi_line *line,
                       struct pmi_answer *answer)
{
    const char *value = store_get(&server->values, pmi_line_field(line, "key"));
    if (value)
        reply(answer, "cmd=get_result rc=0 value=%s\n", value);
    else
        reply(answer, "cmd=get_result rc=-1 msg=no_such_key\n");
}

static void answer_attend(struct roll *roll, const struct pmi_line *line, struct pmi_answer *answer)
{
    int first, count;
    if (!words_parse_count(pmi_line_field(line, "first"), &first) ||
        !words_parse_count(pmi_line_field(line, "count"), &count))
        return;
    roll_note_need(roll, first, count);
    roll->attendance.leader_is_ready |= *pmi_line_field(line, "ready") == '1';
    reply(answer, "cmd=weir_attendance ready=%d gone=%d\n", roll->attendance.leader_is_ready,
          roll->attendance.gone_count);
}

void pmi_server_answer(struct pmi_server *server, int rank, char *request,
                       struct pmi_answer *answer)
{
    struct pmi_line line;
    pmi_line_parse(request, &line);
    const char *command = pmi_line_field(&line, "cmd");
    int appnum = plan_appnum(server->plan, rank);
    answer->kind = ANSWER_REFUSE;
    if (strcmp(command, "abort") == 0) {
        answer->kind = ANSWER_ABORT;
        answer->status = (int)(strtol(pmi_line_field(&line, "exitcode"), NULL, 10) & 255);
    } else if (server->stages[rank] == STAGE_IN_BARRIER) {
        return; /* it should be waiting for its answer */
    } else if (strcmp(command, "init") == 0) {
        /* A script may run one MPI program after another, so this can follow a finalize. The last
         * four fields save Weir's own ranks every further question. */
        server->stages[rank] = STAGE_JOINED;
        roll_note_join(&server->roll, rank, *pmi_line_field(&line, "weir_open") == '1');
        reply(answer,
              "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0 weir_hosts=1 kvsname=%d "
              "appnum=%d weir_leader=%d\n",
              server->job_number, appnum, server->roll.leader);
    } else if (strcmp(command, "put") == 0) {
        answer_put(server, &line, answer);
    } else if (strcmp(command, "barrier_in") == 0) {
        answer_barrier(server, rank, answer);
    } else if (strcmp(command, "get") == 0) {
        answer_get(server, &line, answer);
    } else if (strcmp(command, "finalize") == 0) {
        server->stages[rank] = STAGE_FINALIZED;
        roll_note_finalize(&server->roll, rank);
        reply(answer, "cmd=finalize_ack\n");
    } else if (strcmp(command, "weir_attend") == 0) {
        answer_attend(&server->roll, &line, answer);
    } else if (strcmp(command, "get_maxes") == 0) {
        reply(answer, "cmd=maxes kvsname_max=256 keylen_max=%d vallen_max=%d\n", KEY_LIMIT,
              VALUE_LIMIT);
    } else if (strcmp(command, "get_my_kvsname") == 0) {
        reply(answer, "cmd=my_kvsname kvsname=%d\n", server->job_number);
    } else if (strcmp(command, "get_appnum") == 0) {
        reply(answer, "cmd=appnum appnum=%d\n", appnum);
    } else if (strcmp(command, "get_universe_size") == 0) {
        reply(answer, "cmd=universe_size size=%d\n", server->plan->rank_count);
    }
}
