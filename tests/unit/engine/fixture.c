#include "fixture.h"

#include <inttypes.h>
#include <math.h>

#include "engine/batch/batch_schedule.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/finish_step.h"
#include "engine/batch/item_batching.h"
#include "engine/metrics/rescore.h"
#include "engine/schedule.h"
#include "engine/worker_events.h"
#include "spec/sweep/objectives.h"

static void set_rules(struct fixture *fixture)
{
    fixture->engine.rules = (struct engine_rules){
        .spec = fixture->spec,
        .metric = fixture->metric,
        .source = fixture->source,
        .stopper = fixture->stopper,
        .default_workers = 1,
        .max_workers = SPEC_MAX_PARALLEL,
        .slots = fixture->slots,
        .makes_replicas = fixture->makes_replicas,
        .silence_ms = FIXTURE_SILENCE_MS,
        .gpu_idle_ms = FIXTURE_TIMEOUT_MS,
        .measure_ms = FIXTURE_TIMEOUT_MS,
        .rollout_ms = FIXTURE_TIMEOUT_MS,
        .gang_start_timeout_ms = FIXTURE_TIMEOUT_MS,
    };
}

struct fixture *fixture_new(int64_t tasks, int64_t slots, const char *keys)
{
    AUTO_FREE char *text = xasprintf("command: train ${x}\nmethod: random\nrun_cap: %" PRId64
                                     "\nparameters: {x: {min: 0.0, max: 1.0}}\n%s\n",
                                     tasks, keys);
    return fixture_from_file(text, slots);
}

struct fixture *fixture_from_file(const char *text, int64_t slots)
{
    struct fixture *fixture = xcalloc(1, sizeof(*fixture));
    struct spec_input input = { "f.yaml", text, .text_len = strlen(text) };
    assert_ok(spec_parse(&input, &fixture->spec, &err));
    assert_ok(objectives_new_metric_rules(fixture->spec, &fixture->metric, &err));
    assert_ok(store_open(":memory:", true, &fixture->store, &err));
    fixture->slots = slots;
    fixture->now_ms = DAY_MS;
    fixture->engine.run = (struct run_record){
        .state = RUN_STARTING,
        .halt_as = RUN_RUNNING,
        .revision = 1,
        .service.replica_revision = 1,
        .batch.best_value = NAN,
        .batch.fail_fast_from = 1,
        .batch.items_known = UNCOUNTED,
    };
    fixture_save(fixture);
    fixture_restart(fixture);
    return fixture;
}

void fixture_free(struct fixture *fixture)
{
    task_record_free(&fixture->row);
    engine_free(&fixture->engine);
    store_close(fixture->store);
    stopper_free(fixture->stopper);
    task_source_free(fixture->source);
    metric_rules_free(fixture->metric);
    spec_free(fixture->spec);
    free(fixture);
}

void fixture_save(struct fixture *fixture)
{
    assert_ok(persist_save(&fixture->engine, fixture->store, NULL, &err));
}

static void feed_listed_items(struct fixture *fixture)
{
    struct engine *engine = &fixture->engine;
    const struct strlist *list = &fixture->spec->items.list;
    engine->run.batch.items_known = (int64_t)list->len;
    int64_t lack =
        item_batching_count_items_needed(engine, batch_count_startable(engine, fixture->now_ms));
    for (size_t next = (size_t)engine->run.batch.items_used + engine->batch.item_buffer.ready.len;
         lack > 0 && next < list->len; next++, lack--)
        strlist_add(&engine->batch.item_buffer.ready, list->items[next]);
}

int64_t fixture_schedule(struct fixture *fixture)
{
    assert_ok(rescore_if_due(&fixture->engine, fixture->store, &err));
    assert_ok(persist_refill(&fixture->engine, fixture->store, fixture->now_ms, &err));
    if (fixture->spec->items.from == ITEMS_LIST)
        feed_listed_items(fixture);
    return schedule_run(&fixture->engine, fixture->now_ms);
}

void fixture_restart(struct fixture *fixture)
{
    engine_free(&fixture->engine);
    assert_ok(persist_load(&fixture->engine, fixture->store, &err));
    task_source_free(fixture->source);
    stopper_free(fixture->stopper);
    fixture->source = task_source_new(fixture->spec, fixture->spec->seed);
    fixture->stopper = stopper_new(fixture->spec);
    set_rules(fixture);
    assert_ok(persist_replay_trials(&fixture->engine, fixture->store, &err));
    worker_events_takeover(&fixture->engine, fixture->now_ms);
}

void fixture_resume(struct fixture *fixture, bool retry)
{
    struct engine *engine = &fixture->engine;
    if (!engine_is_active(engine)) {
        worker_events_takeover(engine, fixture->now_ms);
        if (fail_fast_is_triggered(engine))
            fail_fast_restart(engine, engine->run.last_task + 1);
        engine->run.state = RUN_STARTING;
    }
    xstrset(&engine->run.reason, NULL);
    finish_step_retry(engine);
    engine->dirty = true;
    if (retry)
        assert_ok(persist_retry_failed(engine, fixture->store, &err));
}

const struct task_record *fixture_row(struct fixture *fixture, int64_t task)
{
    task_record_free(&fixture->row);
    assert_ok(store_get(fixture->store, QUERY_TASK, task, &fixture->row, &err));
    return &fixture->row;
}

void fixture_query(struct fixture *fixture, enum query query, int64_t after, store_visit_fn *visit,
                   void *context)
{
    struct query_args args = { { after } };
    assert_ok(store_query(fixture->store, query, args, visit, context, &err));
}

struct log_reading {
    int64_t attempt;
    struct buf *out;
};

static bool add_piece(void *context, void *record)
{
    const struct log_reading *reading = context;
    const struct log_record *piece = record;
    if (piece->attempt == reading->attempt)
        buf_add(reading->out, piece->data.data, piece->data.len);
    return true;
}

void fixture_read_log(struct fixture *fixture, struct attempt_id id, struct buf *out)
{
    fixture_query(fixture, QUERY_LOG_FROM, id.task, add_piece,
                  &(struct log_reading){ id.number, out });
}
