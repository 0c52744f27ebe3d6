#include "adding.h"

#include "engine/steering/added_tasks.h"

/* The user gets an answer only after a sync, so a stalled disk holds the command up. */
void adding_give_command(struct world *world)
{
    struct fixture *fixture = world->fixture;
    struct engine *engine = &fixture->engine;
    if (world->trials_to_add == 0 || world->down || world->disk || engine_is_halting(engine))
        return;
    int64_t first = engine->run.last_task + 1;
    AUTO_JSON json_t *configuration = json_pack("{sf}", "x", (double)-first);
    fixture_resume(fixture, false);
    added_tasks_add_trial(engine, configuration, NULL);
    fixture_save(fixture);
    world_log(world, "add task %d", (int)first);
    world->trials_to_add--;
    world->trials_added++;
    world->has_events = true;
}

void adding_check_outcome(struct world *world)
{
    const struct run_record *run = &world->fixture->engine.run;
    int64_t trials = 0;
    int64_t tasks = 0;
    for (int64_t id = FIRST_TASK; id <= run->last_task; id++) {
        const struct task_record *row = fixture_row(world->fixture, id);
        AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
        assert_int_equal(row->is_added, json_get_real(params, "x") < 0);
        if (!row->is_added)
            continue;
        trials += json_get_real(params, "x") == (double)-id;
        tasks += row->state != TASK_CANCELLED;
        assert_true(task_is_cancelled_by_hand(row) ||
                    (row->state != TASK_CANCELLED && row->state != TASK_PRUNED));
    }
    assert_int_equal(trials, world->trials_added);
    assert_int_equal(tasks, run->batch.added_tasks);
}
