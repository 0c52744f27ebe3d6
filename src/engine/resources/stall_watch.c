#include "engine/resources/stall_watch.h"

#include "engine/resources/worker_usage.h"
#include "spec/workload_traits.h"

/* The use of a shared GPU may be another task's. Whatever drives a GPU uses the CPU as well. */
void stall_watch_on_activity(const struct engine *engine, struct task *task,
                             const struct worker *worker, const struct activity *activity,
                             int64_t now_ms)
{
    if (workload_of(engine->rules.spec->kind)->serves_traffic)
        return;
    struct stall_reading reading = {
        .cpu_ms = activity->cpu_ms,
        .interval_ms = activity->interval_ms,
        .uses_gpu =
            worker->busy <= 1 && worker_usage_of(worker, now_ms).gpu_percent > GPU_IDLE_PERCENT,
    };
    quiet_spells_add(&task->quiet, reading, engine->rules.stall_floor_ms, now_ms);
}

void stall_watch_on_ending(struct engine *engine, struct task *task)
{
    enum task_state state = task->row.state;

    /* A task that was stopped may have hung, so its last spell says nothing. */
    if (state != TASK_SUCCEEDED)
        task->quiet.current_ms = 0;
    if ((state == TASK_SUCCEEDED || state == TASK_PRUNED) && !task_is_auxiliary(&task->row))
        engine->run.usual_quiet_ms = stall_rule_learn(engine->run.usual_quiet_ms, &task->quiet);
    task->quiet = (struct quiet_spells){ 0 };
}

/* Tasks that are all in the same long spell say nothing about how long it should take. */
int64_t stall_watch_survey(const struct engine *engine)
{
    int64_t peers_ms = engine->run.usual_quiet_ms ? engine->run.usual_quiet_ms : STALL_NO_PEERS;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct quiet_spells *spells = &engine->tasks[i]->quiet;
        if (spells->seen_ms && spells->current_ms < engine->rules.stall_floor_ms / 2)
            peers_ms = MAX(peers_ms, spells->longest_ms);
    }
    return peers_ms;
}

int64_t stall_watch_stalled_ms(const struct engine *engine, const struct task *task,
                               int64_t peers_ms, int64_t now_ms)
{
    bool is_stopping = task->cancel_grace_ms != NEVER_MS || engine_is_halting(engine);
    if (task_is_auxiliary(&task->row))
        peers_ms = STALL_NO_PEERS;
    return !is_stopping &&
                   stall_rule_holds(&task->quiet, peers_ms, engine->rules.stall_floor_ms, now_ms)
               ? task->quiet.current_ms
               : 0;
}
