/* Each burst of messages adds sends to one program and receives to another. Taken in that order,
 * the steps would finish. Receives are then put off, which needs buffering, and sometimes spoilt.
 */
#include "os/clock.h"
#include "program.h"
#include "random.h"

#include <stdio.h>

enum { BURST_LIMIT = 60 };

struct program programs[RANK_LIMIT];

static struct {
    struct step steps[STEP_LIMIT];
    int count;
} put_off[RANK_LIMIT];

static void add(int process, struct step step)
{
    programs[process].steps[programs[process].count++] = step;
}

static void catch_up(int process, bool reversed)
{
    int count = put_off[process].count;
    for (int i = 0; i < count; i++)
        add(process, put_off[process].steps[reversed ? count - 1 - i : i]);
    put_off[process].count = 0;
}

static enum manner choose(const enum manner *manners, int count)
{
    return manners[random_below(count)];
}

static void add_burst(int from, int to, bool wild, bool polls)
{
    static const enum manner sends[] = {BLOCKING, BLOCKING, NONBLOCKING, NONBLOCKING, FREED};
    static const enum manner receives[] = {BLOCKING, BLOCKING, NONBLOCKING, PROBED, TAKEN, POLLED};
    struct step send = {SEND, choose(sends, COUNT_OF(sends)), .peer = to};
    struct step receive = {RECEIVE, choose(receives, COUNT_OF(receives) - !polls), .peer = from};
    send.synchronous = send.manner != FREED && one_in(6) && (from != to || send.manner != BLOCKING);
    send.context = receive.context = random_below(CONTEXT_COUNT);
    int count = one_in(2) ? 1 : 1 + random_below(BURST_LIMIT);
    int size_bits = one_in(3) ? 15 : 9, tag = random_below(3), tag_step = random_below(2);
    bool late = !(send.synchronous && send.manner == BLOCKING) && !one_in(3);
    bool any_source = wild && one_in(3), any_tag = wild && one_in(3);

    for (int i = 0; i < count; i++, tag += tag_step) {
        send.tag = tag;
        send.bytes = (size_t)random_magnitude(size_bits);
        receive.tag = any_tag ? TAG_ANY : tag;
        receive.peer = any_source ? RANK_ANY : from;
        receive.bytes = one_in(20) ? send.bytes / 2 : send.bytes + (one_in(2) ? 0 : 600);
        add(from, send);
        if (late)
            put_off[to].steps[put_off[to].count++] = receive;
        else
            add(to, receive);
    }
}

static void add_aside(int process, int peer)
{
    int choice = random_below(12);
    if (choice < 2)
        add(process, (struct step){.action = choice ? WAIT_ALL : WAIT_ANY});
    else if (choice < 4)
        add(process, (struct step){COMPUTE, .bytes = (size_t)random_magnitude(33)});
    else if (choice == 4) /* with a tag that no receive names */
        add(process, (struct step){SEND, CANCELLED, .peer = peer, .tag = 1000,
                                   .bytes = (size_t)random_magnitude(14)});
    else if (choice == 5)
        add(process, (struct step){RECEIVE, CANCELLED, .peer = peer, .tag = 2000});
    else if (choice < 8)
        catch_up(process, one_in(2));
}

static void make_mistake(int rank_count)
{
    struct program *program = &programs[random_below(rank_count)];
    if (program->count == 0)
        return;
    struct step *step = &program->steps[random_below(program->count)];
    int choice = random_below(5);
    if (choice == 0)
        step->peer = random_below(rank_count);
    else if (choice == 1)
        step->tag = 500;
    else if (choice == 2)
        step->context = CONTEXT_COUNT - 1 - step->context;
    else if (choice == 3)
        step->synchronous = step->manner == BLOCKING || step->manner == NONBLOCKING;
    else
        program->count = (int)(step - program->steps);
}

void program_generate(int rank_count)
{
    for (int process = 0; process < RANK_LIMIT; process++)
        programs[process].count = programs[process].next = 0;
    bool wild = one_in(2), polls = one_in(5);
    for (int bursts = 1 + random_below(8); bursts > 0; bursts--) {
        int from = random_below(rank_count), to = random_below(rank_count);
        if (from == to && !one_in(3))
            to = (from + 1) % rank_count;
        add_burst(from, to, wild, polls);
        add_aside(random_below(rank_count), random_below(rank_count));
    }
    for (int process = 0; process < rank_count; process++)
        catch_up(process, one_in(3));
    for (int mistakes = one_in(2) ? 0 : 1 + random_below(2); mistakes > 0; mistakes--)
        make_mistake(rank_count);
    for (int process = 0; process < rank_count; process++) {
        if (one_in(12)) /* so that some ranks work while others are deadlocked */
            add(process, (struct step){COMPUTE, .bytes = 8 * SECOND_NS});
        add(process, (struct step){.action = WAIT_ALL});
    }
}

void program_print(void)
{
    static const char *const actions[] = {"send", "receive", "wait-all", "wait-any", "compute"};
    static const char *const manners[] = {"blocking", "nonblocking", "freed", "cancelled",
                                          "probed",   "taken",       "polled"};
    for (int process = 0; process < world.rank_count; process++) {
        const struct program *program = &programs[process];
        printf("rank %d is at step %d of %d\n", process, program->next, program->count);
        for (const struct step *step = program->steps; step < program->steps + program->count;
             step++)
            printf("  %d: %s %s%s, peer %d, context %d, tag %d, %zu%s\n",
                   (int)(step - program->steps), manners[step->manner],
                   step->synchronous ? "synchronous " : "", actions[step->action], step->peer,
                   step->context, step->tag, step->bytes, step->finished ? ": finished" : "");
    }
}
