#include "coordinator/api/finish_status.h"

#include <math.h>

#include "coordinator/api/shared_reply_fields.h"
#include "engine/batch/finish_step.h"
#include "engine/resources/stall_watch.h"

static const char *name_state(enum finish_state state, const struct task_record *task)
{
    switch (state) {
    case FINISH_SUCCEEDED:
        return "succeeded";
    case FINISH_FAILED:
        return "failed";
    case FINISH_SKIPPED:
        return "skipped";
    case FINISH_NOT_BEGUN:
    case FINISH_UNDER_WAY:
    case FINISH_POSTPONED:
        break;
    }
    return task->state == TASK_RUNNING ? "running" : "pending";
}

int finish_status_describe(const struct loaded_run *run, struct run_status *status,
                           struct error *err)
{
    const struct engine *engine = &run->engine;
    const struct finish_record *record = &engine->run.batch.finish;
    AUTO(task_record_free) struct task_record stored = { 0 };
    status->finish.value = status->finish.stalled_seconds = NAN;
    if (!engine->rules.spec->finish.command)
        return 0;
    const struct task *loaded = engine_task(engine, FINISH_TASK);
    if (!loaded && store_get(run->store, QUERY_TASK, FINISH_TASK, &stored, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;

    const struct task_record *task = loaded ? &loaded->row : &stored;
    bool has_run = record->state == FINISH_SUCCEEDED || record->state == FINISH_FAILED;
    bool has_winner = (has_run || engine_is_finishing(engine)) && record->winner;
    int64_t stalled_ms =
        loaded ? stall_watch_stalled_ms(engine, loaded, STALL_NO_PEERS, engine->run.accounted_ms)
               : 0;
    status->finish = (struct finish_status){
        .present = true,
        .state = name_state(record->state, task),
        .task = has_winner ? record->winner : 0,
        .value = has_winner ? record->value : NAN,
        .outdated = (has_run || record->state == FINISH_SKIPPED) && finish_step_is_outdated(engine),
        .attempts = task->attempts,
        .reason = record->state == FINISH_SKIPPED ? "it needs a winner, and there is none"
                                                  : record->failure,
        .metrics = api_records_parse_json(&status->memory, has_run ? task->metrics : "{}"),
        .has_output = has_run && task->output,
        .stalled_seconds = stalled_ms ? (double)stalled_ms / SECOND_MS : NAN,
    };
    return 0;
}
