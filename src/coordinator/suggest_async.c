#include "coordinator/suggest_async.h"

#include "coordinator/thread_pool.h"
#include "engine/schedule.h"

struct pondering {
    struct coordinator *coordinator; /* not for the thread */
    int64_t revision;
    struct puzzle *puzzle;
};

static void solve_in_thread(void *context)
{
    puzzle_solve(((struct pondering *)context)->puzzle);
}

static void on_solved(void *context)
{
    AUTO_FREE struct pondering *pondering = context;
    struct coordinator *coordinator = pondering->coordinator;
    if (pondering->revision == coordinator->revision->record.id)
        source_accept(coordinator->revision->source, pondering->puzzle);
    puzzle_free(pondering->puzzle);
    coordinator->pondering = false;
}

void ponder_if_wanted(struct coordinator *coordinator, int64_t now_ms)
{
    const struct ledger *ledger = &coordinator->ledger;
    struct revision *revision = coordinator->revision;
    if (coordinator->pondering || source_is_ready(revision->source, ledger->run.cursor) ||
        schedule_count_openings(ledger, now_ms) == 0)
        return;
    struct pondering *pondering = xmalloc(sizeof(*pondering));
    *pondering = (struct pondering){ coordinator, revision->record.id,
                                     source_pose(revision->source, ledger->run.cursor) };
    coordinator->pondering = true;
    offload_run(coordinator->offload, solve_in_thread, on_solved, pondering);
}
