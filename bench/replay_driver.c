/* Usage: replay-driver TEXT RESTART_MS BUDGET_MS
 *
 * Runs the sweep that TEXT describes on the real engine, with simulated workers and a simulated
 * clock, until its trials have taken BUDGET_MS in all. A trial prints each epoch and then saves. It
 * starts at once, but takes RESTART_MS to start again. With a RESTART_MS of -1 it never saves.
 *
 * For each new trial this prints a line with its parameters, and reads {"epoch_ms": N, "losses":
 * [...]}. Its last line is a list of [milliseconds, loss]: one for each epoch as it ends, and one
 * with a loss of null for each restart and for each epoch that was cut short. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "engine/batch/batch_schedule.h"
#include "engine/worker_events.h"
#include "fake_workers.h"

struct script {
    json_t *losses;
    int64_t epoch_ms;
    int64_t attempt;
    int64_t epoch;      /* the last that it finished */
    int64_t saves;      /* in this attempt */
    int64_t charged_ms; /* the time up to which it has been charged */
    int64_t due_ms;     /* when its next epoch ends */
};

struct replay {
    struct fixture *fixture;
    struct script *scripts; /* for task 1, 2 and so on */
    size_t len;
    int64_t restart_ms;
    int64_t spent_ms;
    json_t *played;
};

static void charge(struct replay *replay, struct script *script, int64_t until_ms, json_t *loss)
{
    int64_t ms = until_ms - script->charged_ms;
    script->charged_ms = until_ms;
    replay->spent_ms += ms;
    json_array_append_new(replay->played, json_pack("[IO]", (json_int_t)ms, loss));
}

static void add_script(struct replay *replay, const struct task_record *row)
{
    puts(row->params);
    fflush(stdout);
    AUTO_JSON json_t *reply = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
    if (!reply)
        exit(1);
    struct script script = { json_incref(json_object_get(reply, "losses")),
                             json_get_int(reply, "epoch_ms"), .attempt = 0 };
    PUSH(replay->scripts, replay->len, script);
}

static void start(struct replay *replay, struct script *script, const struct task_record *row)
{
    script->attempt = row->attempts;
    script->saves = 0;
    script->epoch = row->restored ? script->epoch : 0;
    script->charged_ms = replay->fixture->now_ms;
    if (row->attempts > 1)
        charge(replay, script, script->charged_ms + MAX(replay->restart_ms, 0), json_null());
    script->due_ms = script->charged_ms + script->epoch_ms;
}

static void save(struct replay *replay, struct script *script, const struct task_record *row)
{
    struct fixture *fixture = replay->fixture;
    script->saves++;
    struct commit_notice notice = { .id = { row->id, row->attempts },
                                    .commit = checkpoint_id(row->attempts, script->saves),
                                    .has_new_save = true,
                                    .saved_ms = fixture->now_ms,
                                    .first_saved_ms = fixture->now_ms };
    worker_events_message(&fixture->engine, row->worker,
                          &(struct message){ MESSAGE_COMMIT, .commit = notice }, fixture->now_ms);
    fake_commit(fixture, row->id, script->saves);
}

static void end_epoch(struct replay *replay, int64_t task)
{
    struct fixture *fixture = replay->fixture;
    struct script *script = &replay->scripts[task - 1];
    int64_t epochs = (int64_t)json_array_size(script->losses);
    json_t *loss = json_array_get(script->losses, (size_t)script->epoch++);
    fixture->now_ms = MAX(fixture->now_ms, script->due_ms);
    fake_wait(fixture, 0);
    charge(replay, script, script->due_ms, loss);
    script->due_ms += script->epoch_ms;
    AUTO_FREE char *text =
        json_is_null(loss) ? xstrdup("nan") : xasprintf("%.10g", json_number_value(loss));
    AUTO_FREE char *line =
        xasprintf("Epoch %" PRId64 "/%" PRId64 " loss=%s\n", script->epoch, epochs, text);
    fake_print(fixture, task, line);
    fixture->now_ms++;
    if (replay->restart_ms >= 0)
        save(replay, script, &fake_running_task(fixture, task)->row);
    if (script->epoch == epochs)
        fake_exit(fixture, task, 0);
}

static bool suggest(struct fixture *fixture)
{
    int64_t cursor = fixture->engine.run.batch.cursor;
    if (batch_count_startable(&fixture->engine, fixture->now_ms) == 0 ||
        task_source_is_ready(fixture->source, cursor))
        return false;
    struct suggest_job *job = task_source_start_job(fixture->source, cursor);
    suggest_job_solve(job);
    task_source_finish_job(fixture->source, job);
    suggest_job_free(job);
    return true;
}

/* Starts the scripts that the engine has assigned. Returns true if it ended one as it was told. */
static bool obey(struct replay *replay)
{
    struct fixture *fixture = replay->fixture;
    for (size_t i = 0; i < fixture->engine.task_count; i++) {
        const struct task *task = fixture->engine.tasks[i];
        if (task->row.id > (int64_t)replay->len)
            add_script(replay, &task->row);
        assert(replay->scripts);
        struct script *script = &replay->scripts[task->row.id - 1];
        if (task->row.state != TASK_RUNNING)
            continue;
        if (script->attempt != task->row.attempts)
            start(replay, script, &task->row);
        if (task->cancel_grace_ms == NEVER_MS)
            continue;
        charge(replay, script, MAX(fixture->now_ms, script->charged_ms), json_null());
        fake_end(fixture, task->row.id,
                 (struct ending){ .outcome = OUTCOME_CANCELLED, .has_output = true });
        return true;
    }
    return false;
}

/* Returns the running task whose epoch ends first, or 0. */
static int64_t settle(struct replay *replay)
{
    struct engine *engine = &replay->fixture->engine;
    do
        fake_run_until_idle(replay->fixture);
    while (obey(replay) || suggest(replay->fixture));
    engine->actions.len = 0;
    int64_t next = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task_record *row = &engine->tasks[i]->row;
        if (row->state == TASK_RUNNING &&
            (!next || replay->scripts[row->id - 1].due_ms < replay->scripts[next - 1].due_ms))
            next = row->id;
    }
    return next;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: replay-driver TEXT RESTART_MS BUDGET_MS\n", stderr);
        return 2;
    }
    AUTO(fixture_free) struct fixture *fixture = fixture_from_file(argv[1], 1);
    AUTO_JSON json_t *played = json_array();
    struct replay replay = { fixture, .restart_ms = strtoll(argv[2], NULL, 10), .played = played };
    int64_t budget_ms = strtoll(argv[3], NULL, 10);
    for (int64_t task; replay.spent_ms < budget_ms && (task = settle(&replay));)
        end_epoch(&replay, task);
    AUTO_FREE char *line = json_format(played);
    puts(line);
    for (size_t i = 0; i < replay.len; i++)
        json_decref(replay.scripts[i].losses);
    free(replay.scripts);
    return 0;
}
