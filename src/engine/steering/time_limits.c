#include "engine/steering/time_limits.h"

void time_limits_send(struct engine *engine, const struct worker *worker)
{
    /* An agent of store format 1, which tells nothing of its host, does not know the message. */
    if (engine->run.live_revisions == 0 || !worker->connected || !worker->host.cores)
        return;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (task->row.state != TASK_RUNNING || task->row.worker != worker_leader(worker) ||
            task->row.attempt_revision == engine->run.revision || task_is_finish(&task->row))
            continue;
        struct time_limit limit = { task_attempt(task), engine->rules.spec->timeout_ms };
        engine_add_action(engine, (struct action){ .kind = ACTION_LIMIT_TIME,
                                                   .worker = worker->row.id,
                                                   .time_limit = limit });
    }
}
