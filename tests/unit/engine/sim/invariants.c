#include "invariants.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "command.h"
#include "engine/attempt.h"
#include "engine/batch/batch_attempt.h"
#include "finish.h"
#include "folders.h"
#include "repeats.h"
#include "steering.h"

static bool has_worker(const struct engine *engine, const struct task_record *row)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (worker_leader(engine->workers[i]) == row->worker)
            return true;
    return false;
}

void check_engine(const struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    int64_t running = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task_record *row = &engine->tasks[i]->row;
        assert_ptr_equal(engine_task(engine, row->id), engine->tasks[i]);
        assert_true(row->state != TASK_RUNNING || has_worker(engine, row));
        assert_true(row->state != TASK_PAUSED || engine->tasks[i]->dirty);
        running += row->state == TASK_RUNNING && !task_is_auxiliary(row);
    }
    assert_int_equal(running, engine->run.counts[TASK_RUNNING]);
    if (world->steers)
        steering_check_engine(world);

    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        int64_t busy = 0;
        for (size_t j = 0; j < engine->task_count; j++) {
            const struct task_record *row = &engine->tasks[j]->row;
            busy += row->state == TASK_RUNNING && row->worker == worker_leader(worker);
        }
        assert_int_equal(worker->busy, busy);
        assert_true(busy <= MAX(worker->row.slots, 1));
    }

    int64_t current[TASK_SLOTS] = { 0 };
    for (size_t i = 0; i < world->agent_count; i++) {
        const struct agent *agent = world->agents[i];
        for (size_t j = 0; !agent->dead && j < agent->held_count; j++) {
            struct attempt_id id = agent->held[j]->ending.id;
            current[slot_of(id.task)] += engine_current_task(engine, agent->worker, id) != NULL;
            assert_true(current[slot_of(id.task)] <= 1);
        }
    }
}

static void check_checkpoint_exists(const struct world *world, int64_t task, int64_t id)
{
    assert_true(!id || folders_find(world, (struct folder_id){ FOLDER_CHECKPOINT, task, id }));
}

void check_assignment(const struct world *world, const struct task *task)
{
    const struct engine *engine = &world->fixture->engine;
    const struct task_record *row = &task->row;
    assert_int_equal(row->id == PREPARE_TASK, engine_needs_prepare(engine));
    assert_int_equal(row->id == PREPARE_TASK, engine_worker(engine, row->worker)->row.for_prepare);
    finish_check_assignment(world, task);
    if (checkpoint_attempt(row->latest.id) < row->attempts)
        check_checkpoint_exists(world, row->id, row->restored);
}

struct audit {
    struct world *world;
    struct run_record run;
    int64_t counts[TASK_STATE_COUNT];
    size_t folders;
    double best_value;
    int64_t last_event;
    struct {
        int64_t results;
        int64_t pauses;
        struct event_record last; /* without its text */
    } tasks[MAX_TASKS + 1];
};

static bool audit_event(void *context, void *record)
{
    struct audit *audit = context;
    const struct event_record *event = record;
    assert_int_equal(event->id, ++audit->last_event);
    if (event->task == NO_TASK || event->task == FINISH_TASK)
        return true;
    assert_int_equal(audit->tasks[event->task].results, 0);
    assert_int_equal(event->attempt, audit->tasks[event->task].last.attempt + 1);
    audit->tasks[event->task].results +=
        event->state == TASK_SUCCEEDED || event->state == TASK_DIVERGED;
    bool was_paused_by_rule = event->state == TASK_PAUSED && !text_equal(event->text, "by hand");
    assert_true(!was_paused_by_rule || audit->world->prints_epoch);
    audit->tasks[event->task].pauses += was_paused_by_rule;
    assert_true(audit->tasks[event->task].pauses < audit->world->epochs);
    audit->tasks[event->task].last = *event;
    return true;
}

static void read_rank_0s_log(struct fixture *fixture, struct attempt_id id, struct buf *out)
{
    AUTO(buf_free) struct buf log = { 0 };
    fixture_read_log(fixture, id, &log);
    const char *rest = buf_str(&log);
    for (const char *mark; (mark = strstr(rest, "[rank ")); rest = strchr(mark, '\n') + 1)
        buf_add(out, rest, (size_t)(mark - rest));
    buf_adds(out, rest);
}

/* The curve must be that of an undisturbed task. */
static void audit_curve(struct world *world, const struct task_record *row)
{
    struct curve curve = curve_decode(&row->curve);
    for (size_t i = 0; i < curve.len; i++)
        world_log(world, "task %d has %g at step %g", (int)row->id, curve.points[i].value,
                  curve.points[i].step);
    assert_int_equal(curve.len,
                     world->scripts[row->id] == SCRIPT_REPORTS_AT_END ? 1 : world->epochs);
    for (size_t i = 0; i + 1 < curve.len; i++) {
        assert_true(curve.points[i].value == world->scores[row->id][i + 1]);
        assert_true(curve.points[i].step == curve.points[0].step + (double)i);
    }
    curve_free(&curve);
}

/* The output folder identifies the command that made it, and the log and score must be that
 * command's too. */
static void audit_success(struct audit *audit, const struct task_record *row)
{
    const struct world *world = audit->world;
    struct folder_id output = { FOLDER_OUTPUT, row->id, row->output };
    assert_non_null(folders_find(world, output));
    const struct command *command = world->commands[folders_find(world, output)->serial];
    assert_true(command_has_succeeded(command));
    assert_int_equal(command->ending.id.number, row->attempts);
    assert_int_equal(command->worker, row->worker);

    AUTO(buf_free) struct buf log = { 0 };
    read_rank_0s_log(world->fixture, command->ending.id, &log);
    assert_string_equal(buf_str(&log), buf_str(&command->printed));
    if (row->id == PREPARE_TASK) {
        assert_int_equal(audit->run.batch.prepared, row->attempts);
        return;
    }
    for (int64_t rank = 1; rank < world->nodes; rank++) {
        const struct command *peer = command_of_rank(world, command, rank);
        assert_true(peer && command_has_succeeded(peer));
    }
    /* A command that resumed after the last epoch has nothing to report. */
    const struct command *reporter =
        command->printed.len > 0 ? command : world->commands[(size_t)row->value];
    assert_true(row->value == (double)reporter->serial && reporter->ending.id.task == row->id);
    audit_curve(audit->world, row);
    audit->best_value = fmax(audit->best_value, row->value);
}

/* It has the start of an undisturbed curve, and was given up with the output of its pause. A new
 * coordinator may not know that `stop --now` had killed it as it paused. */
static void audit_pruned(struct audit *audit, const struct task_record *row)
{
    const struct world *world = audit->world;
    AUTO(curve_free) struct curve curve = curve_decode(&row->curve);
    for (size_t i = 0; i < curve.len && i + 1 < (size_t)world->epochs; i++)
        assert_true(curve.points[i].value == world->scores[row->id][i + 1]);
    assert_true(row->value == curve_last(&curve).value);
    assert_int_equal(row->previous.id, 0);
    assert_true(audit->tasks[row->id].last.state == TASK_PRUNED || row->output ||
                world->crashes > 0);
    if (!world->fixture->spec->metric.use_last)
        audit->best_value = fmax(audit->best_value, row->value);
}

static void audit_charges(const struct world *world, const struct task_record *row)
{
    int64_t own_failures = 0;
    for (size_t i = 0; i < world->command_count; i++)
        own_failures += world->commands[i]->ending.id.task == row->id &&
                        command_failed_by_itself(world->commands[i]);
    int64_t retries = world->fixture->spec->retries;
    assert_true(row->failures <= own_failures);
    assert_int_equal(row->state == TASK_FAILED,
                     row->failures > retries || row->interruptions >= MAX_INTERRUPTIONS);
}

static bool audit_task(void *context, void *record)
{
    struct audit *audit = context;
    const struct task_record *row = record;
    const struct event_record *last = &audit->tasks[row->id].last;
    bool has_result = row->state == TASK_SUCCEEDED || row->state == TASK_DIVERGED;
    audit->counts[row->state] += row->id != PREPARE_TASK;
    audit->folders += (row->output != 0) + (row->latest.id != 0) + (row->previous.id != 0);
    assert_int_equal(audit->tasks[row->id].results, has_result);
    assert_int_equal(last->attempt, row->attempts);
    assert_int_equal(last->worker, row->worker);
    bool was_given_up = row->state == TASK_PRUNED && audit->tasks[row->id].pauses > 0;
    assert_true(last->state == row->state || row->state == TASK_CANCELLED || was_given_up);
    audit->world->resumed_to_the_end +=
        row->state == TASK_SUCCEEDED && audit->tasks[row->id].pauses > 0;
    check_checkpoint_exists(audit->world, row->id, row->latest.id);
    check_checkpoint_exists(audit->world, row->id, row->previous.id);
    audit_charges(audit->world, row);
    assert_true(!row->latest.working_only || !has_result);

    if (has_result)
        assert_int_equal(row->state == TASK_DIVERGED,
                         audit->world->scripts[row->id] == SCRIPT_DIVERGES);
    if (row->state == TASK_SUCCEEDED)
        audit_success(audit, row);
    else if (row->state == TASK_PRUNED)
        audit_pruned(audit, row);
    else
        assert_true(isnan(row->value) || task_is_cancelled_by_hand(row));
    assert_true(
        !row->output ||
        folders_find(audit->world, (struct folder_id){ FOLDER_OUTPUT, row->id, row->output }));
    return true;
}

static bool fail_on_worker(void *context, void *record)
{
    (void)context;
    fail_msg("worker %d is still stored", (int)((struct worker_record *)record)->id);
    return false;
}

static void audit_result(const struct audit *audit)
{
    const struct world *world = audit->world;
    const struct fixture *fixture = world->fixture;
    const struct run_record *run = &audit->run;
    bool all_diverged = run->counts[TASK_DIVERGED] > 0 && run->counts[TASK_SUCCEEDED] == 0;
    assert_int_equal(run->state, run->counts[TASK_FAILED] || all_diverged ||
                                         run->batch.finish.state == FINISH_FAILED
                                     ? RUN_FAILED
                                     : RUN_SUCCEEDED);
    assert_true(run->last_task == world->tasks || engine_reached_target(&fixture->engine) ||
                engine_exhausted_budget(&fixture->engine));
    assert_true(run->batch.best_task ? run->batch.best_value == audit->best_value
                                     : isnan(audit->best_value));
}

void check_outcome(struct world *world)
{
    struct fixture *fixture = world->fixture;
    struct audit audit = { .world = world, .best_value = NAN };
    struct run_record *run = &audit.run;
    assert_ok(store_get(fixture->store, QUERY_RUN, 0, run, &err));
    fixture_query(fixture, QUERY_WORKERS, 0, fail_on_worker, NULL);
    fixture_query(fixture, QUERY_EVENTS_AFTER, 0, audit_event, &audit);
    fixture_query(fixture, QUERY_TASKS_AFTER, NO_TASK, audit_task, &audit);

    assert_memory_equal(audit.counts, run->counts, sizeof(run->counts));
    assert_int_equal(
        run->counts[TASK_PENDING] + run->counts[TASK_RUNNING] + run->counts[TASK_PAUSED], 0);
    if (world->steers)
        steering_check_outcome(world);
    if (fixture->spec->repeats.count)
        repeats_check_outcome(world);
    else
        audit_result(&audit);
    if (fixture->spec->finish.command)
        audit.folders += finish_check_outcome(world);

    /* A crash may lose an order to discard. */
    assert_true(world->crashes > 0 || world->folder_count == audit.folders);
    run_record_free(run);
}
