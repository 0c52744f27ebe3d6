#include "engine/schedule.h"

#include "engine/resources/autoscale_driver.h"
#include "engine/resources/worker_usage.h"
#include "engine/worker_pool_sizing.h"
#include "engine/workload_ops.h"

int64_t schedule_stop_grace_ms(const struct engine *engine, const struct task *task)
{
    return engine_is_halting(engine) && !task->kills_at_once
               ? engine->stop_grace_ms
               : engine_workload(engine)->stop_grace_ms(engine, task);
}

void schedule_cancel_attempts(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.state != TASK_RUNNING || task->ranks ||
            task->cancel_grace_ms <= schedule_stop_grace_ms(engine, task))
            continue;
        task->cancel_grace_ms = schedule_stop_grace_ms(engine, task);
        engine_add_action(
            engine, (struct action){ ACTION_CANCEL, task->row.worker,
                                     .cancel = task_cancellation(task, task->cancel_grace_ms) });
    }
}

bool schedule_is_complete(const struct engine *engine)
{
    return engine_workload(engine)->is_complete(engine);
}

int64_t schedule_run(struct engine *engine, int64_t now_ms)
{
    if (!engine_is_active(engine))
        return NEVER_MS;
    worker_usage_account_time(engine, now_ms);
    int64_t silence_ms = worker_pool_expire(engine, now_ms);
    int64_t scale_ms = autoscale_driver_run(engine, now_ms);
    int64_t wake_ms = engine_workload(engine)->schedule(engine, now_ms);
    return MIN(wake_ms, MIN(silence_ms, scale_ms));
}
