#include "fixture.h"

#include <inttypes.h>
#include <math.h>

#include "engine/batch/batching.h"
#include "engine/batch/fail_fast.h"
#include "engine/metrics/rescore.h"
#include "engine/schedule.h"
#include "engine/worker_events.h"

static void set_rules(struct rig *rig)
{
    rig->engine.rules = (struct engine_rules){
        .spec = rig->spec,
        .metric = rig->metric,
        .source = rig->source,
        .stopper = rig->stopper,
        .default_workers = 1,
        .max_workers = SPEC_MAX_PARALLEL,
        .slots = rig->slots,
        .makes_replicas = rig->makes_replicas,
        .silence_ms = RIG_SILENCE_MS,
        .gpu_idle_ms = RIG_PATIENCE_MS,
        .measure_ms = RIG_PATIENCE_MS,
        .rollout_ms = RIG_PATIENCE_MS,
        .gather_ms = RIG_PATIENCE_MS,
    };
}

struct rig *rig_new(int64_t tasks, int64_t slots, const char *keys)
{
    AUTO_FREE char *text = xasprintf("command: train ${x}\nmethod: random\nrun_cap: %" PRId64
                                     "\nparameters: {x: {min: 0.0, max: 1.0}}\n%s\n",
                                     tasks, keys);
    return rig_from_file(text, slots);
}

struct rig *rig_from_file(const char *text, int64_t slots)
{
    struct rig *rig = xcalloc(1, sizeof(*rig));
    struct spec_input input = { "f.yaml", text, .text_len = strlen(text) };
    assert_ok(spec_parse(&input, &rig->spec, &err));
    const struct spec_metric *metric = &rig->spec->metric;
    assert_ok(metric_rules_new(metric->name, metric->step, metric->pattern, &rig->metric, &err));
    assert_ok(store_open(":memory:", true, &rig->store, &err));
    rig->slots = slots;
    rig->now_ms = DAY_MS;
    rig->engine.run = (struct run_record){
        .state = RUN_STARTING,
        .halt_as = RUN_RUNNING,
        .revision = 1,
        .service.replica_revision = 1,
        .batch.best_value = NAN,
        .batch.first_counter = NAN,
        .batch.last_counter = NAN,
        .batch.fail_fast_from = 1,
        .batch.items_known = UNCOUNTED,
    };
    rig_save(rig);
    rig_restart(rig);
    return rig;
}

void rig_free(struct rig *rig)
{
    task_record_free(&rig->row);
    engine_free(&rig->engine);
    store_close(rig->store);
    stopper_free(rig->stopper);
    task_source_free(rig->source);
    metric_rules_free(rig->metric);
    spec_free(rig->spec);
    free(rig);
}

void rig_save(struct rig *rig)
{
    assert_ok(persist_save(&rig->engine, rig->store, NULL, &err));
}

static void feed_listed_items(struct rig *rig)
{
    struct engine *engine = &rig->engine;
    const struct strlist *list = &rig->spec->items.list;
    engine->run.batch.items_known = (int64_t)list->len;
    int64_t lack =
        batching_count_items_needed(engine, schedule_count_startable(engine, rig->now_ms));
    for (size_t next = (size_t)engine->run.batch.items_used + engine->batch.item_buffer.ready.len;
         lack > 0 && next < list->len; next++, lack--)
        strlist_add(&engine->batch.item_buffer.ready, list->items[next]);
}

int64_t rig_schedule(struct rig *rig)
{
    assert_ok(rescore_if_due(&rig->engine, rig->store, &err));
    assert_ok(persist_refill(&rig->engine, rig->store, rig->now_ms, &err));
    if (rig->spec->items.from == ITEMS_LIST)
        feed_listed_items(rig);
    return schedule_run(&rig->engine, rig->now_ms);
}

void rig_restart(struct rig *rig)
{
    engine_free(&rig->engine);
    assert_ok(persist_load(&rig->engine, rig->store, &err));
    task_source_free(rig->source);
    stopper_free(rig->stopper);
    rig->source = task_source_new(rig->spec, 0);
    rig->stopper = stopper_new(rig->spec);
    set_rules(rig);
    assert_ok(persist_replay_trials(&rig->engine, rig->store, &err));
    worker_events_takeover(&rig->engine, rig->now_ms);
}

void rig_resume(struct rig *rig, bool retry)
{
    struct engine *engine = &rig->engine;
    if (!engine_is_active(engine)) {
        worker_events_takeover(engine, rig->now_ms);
        if (fail_fast_is_triggered(engine))
            fail_fast_restart(engine, engine->run.last_task + 1);
        engine->run.state = RUN_STARTING;
    }
    xstrset(&engine->run.reason, NULL);
    engine->dirty = true;
    if (retry)
        assert_ok(persist_retry_failed(engine, rig->store, &err));
}

const struct task_record *rig_row(struct rig *rig, int64_t task)
{
    task_record_free(&rig->row);
    assert_ok(store_get(rig->store, QUERY_TASK, task, &rig->row, &err));
    return &rig->row;
}

void rig_query(struct rig *rig, enum query query, int64_t after, store_visit_fn *visit,
               void *context)
{
    struct query_args args = { { after } };
    assert_ok(store_query(rig->store, query, args, visit, context, &err));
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

void rig_read_log(struct rig *rig, struct attempt_id id, struct buf *out)
{
    rig_query(rig, QUERY_LOG_FROM, id.task, add_piece, &(struct log_reading){ id.number, out });
}
