/* Barriers. */
#include "coll/board.h"
#include "coll/plan.h"

/* By dissemination: after the round at `distance`, a rank has heard of twice as many before it. */
void party_barrier(struct schedule *schedule, const struct party *party)
{
    struct board *board = schedule_board(schedule, party);
    if (board) {
        board_barrier(board, &schedule->ticket);
        return;
    }
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    for (int distance = 1; distance < party->size; distance *= 2) {
        schedule_send(schedule, party, ring_step(party->rank, distance, party->size), nothing);
        schedule_receive_now(schedule, party, ring_step(party->rank, -distance, party->size),
                             nothing);
    }
}

void plan_barrier(struct schedule *schedule, const struct collective *collective)
{
    (void)collective;
    struct team *team = schedule->ticket.team;
    const struct hosts *hosts = team_hosts(team);
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    if (hosts) {
        party_barrier(schedule, &hosts->mates);
        if (hosts->mates.rank == 0)
            party_barrier(schedule, &hosts->leaders);
        party_bcast(schedule, &hosts->mates, nothing, 0);
    } else {
        party_barrier(schedule, &team->local);
    }
    if (team_is_inter(team)) {
        if (team->local.rank == 0)
            schedule_exchange(schedule, &team->remote, 0, nothing, nothing);
        group_bcast(schedule, nothing, 0);
    }
}
