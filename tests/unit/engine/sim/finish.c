#include "finish.h"

#include <math.h>

#include "command.h"
#include "engine/attempt.h"
#include "folders.h"

static struct attempt_id find_winner(struct world *world)
{
    int64_t task = engine_best(&world->fixture->engine).task;
    const struct task *loaded = engine_task(&world->fixture->engine, task);
    if (!task)
        return (struct attempt_id){ 0 };
    return (struct attempt_id){
        task, (loaded ? &loaded->row : fixture_row(world->fixture, task))->output
    };
}

void finish_check_step(struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    const struct task *task = engine_task(engine, FINISH_TASK);
    if (!task || task->row.state != TASK_RUNNING)
        return;
    assert_int_equal(engine->run.counts[TASK_RUNNING], 0);
    assert_true(task->row.attempts < MAX_FINISH_ATTEMPTS);
    if (task->row.started_ms != world->fixture->now_ms)
        return;
    assert_int_equal(engine->run.counts[TASK_PENDING] + engine->run.counts[TASK_PAUSED], 0);
    world->finish_winners[task->row.attempts] = find_winner(world);
}

void finish_check_assignment(const struct world *world, const struct task *task)
{
    const struct engine *engine = &world->fixture->engine;
    const struct task_record *row = &task->row;
    const struct worker *worker = engine_worker(engine, row->worker);
    struct attempt_inputs inputs = attempt_list_inputs(engine, task);
    struct folder_id best = inputs_folder(&inputs, INPUT_BEST_DIR);
    assert_int_equal(worker->row.for_finish, task_is_finish(row));
    if (!task_is_finish(row)) {
        assert_int_equal(best.task, 0);
        return;
    }
    struct attempt_id winner = world->finish_winners[row->attempts];
    assert_int_equal(worker->row.gpus, engine->rules.spec->finish.resources.gpus);
    assert_null(task->ranks);
    assert_true(winner.task || !engine->rules.spec->finish.needs_winner);
    assert_int_equal(best.number, winner.number);
    assert_true(!best.number || (best.task == winner.task && folders_find(world, best)));
    assert_true(!row->restored ||
                attempt_id_equal(world->finish_winners[checkpoint_attempt(row->restored)], winner));
}

struct history {
    struct world *world;
    struct event_record last; /* without its text */
};

static bool check_event(void *context, void *record)
{
    struct history *history = context;
    const struct event_record *event = record;
    const struct attempt_id *winners = history->world->finish_winners;
    if (event->task != FINISH_TASK)
        return true;
    assert_int_equal(event->attempt, history->last.attempt + 1);
    if (history->last.state == TASK_SUCCEEDED) {
        assert_false(attempt_id_equal(winners[event->attempt], winners[history->last.attempt]));
        history->world->finish_reruns++;
    }
    history->last = *event;
    return true;
}

size_t finish_check_outcome(struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    struct attempt_id winner = find_winner(world);
    struct history history = { .world = world };
    fixture_query(world->fixture, QUERY_EVENTS_AFTER, 0, check_event, &history);
    bool is_skipped = !winner.task && engine->rules.spec->finish.needs_winner;
    assert_int_equal(engine->run.batch.finish.state == FINISH_SKIPPED, is_skipped);
    if (is_skipped && history.last.attempt == 0)
        return 0;

    const struct task_record *row = fixture_row(world->fixture, FINISH_TASK);
    assert_true(isnan(row->value));
    assert_int_equal(row->attempts, history.last.attempt);
    if (!is_skipped) {
        assert_true(attempt_id_equal(world->finish_winners[row->attempts], winner));
        assert_int_equal(row->state, history.last.state);
        assert_int_equal(row->state, engine->run.batch.finish.state == FINISH_FAILED
                                         ? TASK_FAILED
                                         : TASK_SUCCEEDED);
    }
    if (row->state == TASK_SUCCEEDED) {
        const struct folder *output =
            folders_find(world, (struct folder_id){ FOLDER_OUTPUT, FINISH_TASK, row->output });
        assert_non_null(output);
        assert_true(command_has_succeeded(world->commands[output->serial]));
        assert_int_equal(world->commands[output->serial]->ending.id.number, row->attempts);
    }
    return (size_t)(row->output != 0) + (row->latest.id != 0) + (row->previous.id != 0);
}
