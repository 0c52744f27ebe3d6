#include "engine/batch/rung_peers.h"

#include "engine/metrics/measures.h"
#include "spec/sweep/standing.h"

/* Reading the measures takes the whole journal, so it is done ever more seldom. */
void rung_peers_on_report(const struct engine *engine, struct task *task)
{
    size_t reports = task->series.curve.len;
    if (engine->rules.spec->require && (reports & (reports - 1)) == 0)
        measures_update(engine, task);
}

/* A trial that was pruned under an earlier revision may have fallen behind trials that now miss. A
 * paused one always stays, since the stopper has yet to resume it or give it up. */
static bool is_peer(const struct engine *engine, const struct task_record *row)
{
    if (!engine->rules.spec->require || row->pruning || row->state == TASK_PAUSED)
        return true;
    enum requirement requirement = standing_of_text(engine->rules.spec, row->measures).requirement;
    return requirement == REQUIREMENT_MET ||
           (requirement == REQUIREMENT_UNKNOWN && row->state == TASK_PRUNED &&
            row->attempt_revision >= run_command_revision(&engine->run));
}

void rung_peers_review(const struct engine *engine, struct stopper *stopper,
                       const struct task_record *row)
{
    if (!is_peer(engine, row))
        stopper_update(stopper, row->id, &(struct curve){ 0 }, false);
}
