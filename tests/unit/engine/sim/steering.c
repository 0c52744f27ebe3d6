#include "steering.h"

#include "base/text.h"
#include "engine/steering/steer_tasks.h"

/* The user gets an answer only after a sync, so a stalled disk holds every command up. */
static void give(struct world *world, enum task_command command, const struct task_list *tasks)
{
    struct fixture *fixture = world->fixture;
    struct steer_request request = {
        .command = command,
        .tasks = tasks,
        .kills_at_once = command == COMMAND_CANCEL && world_one_in(world, 3),
    };
    AUTO(task_list_free) struct task_list chosen = { 0 };
    struct error refusal;
    if (world->disk || (task_command_restarts(command) && engine_is_halting(&fixture->engine)))
        return;
    fixture_save(fixture);
    if (steer_tasks_choose(&fixture->engine, fixture->store, &request, &chosen, &refusal) < 0) {
        assert_int_equal(refusal.kind, ERR_INVALID);
        assert_false(fixture->engine.dirty);
        return;
    }
    assert_ok(steer_tasks_apply(&fixture->engine, fixture->store, &request, &chosen,
                                fixture->now_ms, &err));
    fixture_save(fixture);
    world->has_events = true;
    for (size_t i = 0; i < chosen.len; i++) {
        const struct task_record *row = fixture_row(fixture, chosen.ids[i]);
        world_log(world, "%s %d", task_command_name(command), (int)row->id);
        world->wishes[row->id] = (struct wish){ row->steering, row->attempts };
        world->commands_obeyed++;
    }
}

void steering_give_command(struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    enum task_command command = (enum task_command)world_pick(world, TASK_COMMAND_COUNT);
    AUTO(task_list_free) struct task_list tasks = { 0 };
    bool names_open_task =
        !task_command_restarts(command) && engine->task_count > 0 && !world_one_in(world, 3);
    task_list_add(&tasks,
                  names_open_task
                      ? engine->tasks[world_pick(world, (int64_t)engine->task_count)]->row.id
                      : world_pick(world, engine->run.last_task + 2));
    if (world_one_in(world, 4))
        task_list_add(&tasks, tasks.ids[0] + 1);
    give(world, command, &tasks);
}

void steering_release_paused(struct world *world)
{
    const struct run_record *run = &world->fixture->engine.run;
    if (!text_equal(run->reason, ONLY_PAUSED_TASKS))
        return;
    assert_int_equal(run->state, RUN_STOPPED);
    assert_int_equal(run->counts[TASK_PENDING] + run->counts[TASK_RUNNING], 0);
    assert_int_equal(run->counts[TASK_PAUSED], run->batch.paused_by_hand);
    for (int64_t id = FIRST_TASK; id <= run->last_task; id++) {
        if (task_is_paused_by_hand(fixture_row(world->fixture, id))) {
            give(world, world_one_in(world, 4) ? COMMAND_CANCEL : COMMAND_RESUME,
                 &(struct task_list){ &id, 1 });
            return;
        }
    }
}

/* A task that was to be paused may end by itself first, and then be retried with all the others. */
static void check_task(const struct world *world, const struct task_record *row)
{
    if (task_is_auxiliary(row))
        return;
    const struct wish *wish = &world->wishes[row->id];
    bool may_be_kept =
        wish->steering == STEERING_PAUSE || (wish->steering == STEERING_NONE && row->is_added);
    if (may_be_kept && row->steering == STEERING_KEEP)
        return;
    assert_int_equal(row->steering, wish->steering);
    if (wish->steering == STEERING_KEEP)
        assert_true(row->state != TASK_PRUNED && row->state != TASK_PAUSED &&
                    row->state != TASK_CANCELLED);
    if (!task_is_stopped_by_hand(row))
        return;
    assert_int_equal(row->attempts, wish->attempts);
    assert_true(row->state == TASK_RUNNING || task_is_cancelled_by_hand(row) ||
                task_is_paused_by_hand(row));
}

void steering_check_engine(const struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    for (size_t i = 0; i < engine->task_count; i++)
        check_task(world, &engine->tasks[i]->row);
}

void steering_check_outcome(struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    int64_t cancelled = 0;
    for (int64_t id = FIRST_TASK; id <= engine->run.last_task; id++) {
        const struct task_record *row = fixture_row(world->fixture, id);
        check_task(world, row);
        cancelled += task_is_cancelled_by_hand(row) && !row->is_added;
        assert_true(!task_is_cancelled_by_hand(row) || engine_best(engine).task != id);
    }
    assert_int_equal(engine->run.batch.cancelled_by_hand, cancelled);
    assert_int_equal(engine->run.batch.paused_by_hand, 0);
}
