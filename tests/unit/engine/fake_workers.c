#include "fake_workers.h"

#include "engine/worker_events.h"

bool fake_hello(struct fixture *fixture, int64_t worker, struct attempt_id *held)
{
    struct hello hello = { .worker = worker, .held = held, .held_len = held != NULL };
    xstrset(&engine_worker(&fixture->engine, worker)->address, "127.0.0.1");
    return worker_events_hello(&fixture->engine, &hello, fixture->now_ms);
}

static bool move_workers(struct fixture *fixture)
{
    struct engine *engine = &fixture->engine;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker->row.state >= WORKER_RETIRED) {
            worker_events_worker_gone(engine, worker, (struct worker_exit){ .how = "has ended" },
                                      fixture->now_ms);
            return true;
        }
    }
    bool moved = false;
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i]->row.state == WORKER_STARTING)
            moved = fake_hello(fixture, engine->workers[i]->row.id, NULL);
    return moved;
}

void fake_run_until_idle(struct fixture *fixture)
{
    do {
        fixture_schedule(fixture);
        fixture_save(fixture);
    } while (move_workers(fixture));
}

struct fixture *fake_start(int64_t tasks, int64_t slots, const char *keys)
{
    struct fixture *fixture = fixture_new(tasks, slots, keys);
    fake_run_until_idle(fixture);
    return fixture;
}

void fake_wait(struct fixture *fixture, int64_t duration_ms)
{
    fixture->now_ms += duration_ms;
    for (size_t i = 0; i < fixture->engine.worker_count; i++)
        worker_events_message(&fixture->engine, fixture->engine.workers[i]->row.id,
                              &(struct message){ .type = MESSAGE_HEARTBEAT }, fixture->now_ms);
    fake_run_until_idle(fixture);
}

struct task *fake_running_task(struct fixture *fixture, int64_t task)
{
    struct task *found = engine_task(&fixture->engine, task);
    if (!found || found->row.state != TASK_RUNNING) {
        fail_msg("task %d is not running", (int)task);
        abort();
    }
    return found;
}

void fake_output(struct fixture *fixture, int64_t task, enum stream stream, int64_t offset,
                 const char *text)
{
    const struct task *running = fake_running_task(fixture, task);
    struct output output = {
        task_attempt(running), stream, offset, { text, strlen(text) }, fixture->now_ms
    };
    worker_events_message(&fixture->engine, running->row.worker,
                          &(struct message){ MESSAGE_OUTPUT, .output = output }, fixture->now_ms);
}

void fake_print(struct fixture *fixture, int64_t task, const char *text)
{
    fake_output(fixture, task, STREAM_STDOUT,
                fake_running_task(fixture, task)->row.offsets[STREAM_STDOUT], text);
}

void fake_end(struct fixture *fixture, int64_t task, struct ending ending)
{
    const struct task *running = fake_running_task(fixture, task);
    ending.id = task_attempt(running);
    worker_events_message(&fixture->engine, running->row.worker,
                          &(struct message){ MESSAGE_ENDING, .ending = ending }, fixture->now_ms);
}

void fake_sample(struct fixture *fixture, int64_t worker, struct usage usage)
{
    worker_events_message(&fixture->engine, worker,
                          &(struct message){ MESSAGE_SAMPLE, .sample = { usage, "" } },
                          fixture->now_ms);
}

bool fake_commit(struct fixture *fixture, int64_t task, int64_t count)
{
    const struct task_record *row = &fake_running_task(fixture, task)->row;
    struct folder_id folder = { FOLDER_CHECKPOINT, task, checkpoint_id(row->attempts, count) };
    struct transfer transfer = { true, folder, row->worker, row->attempts, .token = "" };
    return worker_events_checkpoint(&fixture->engine, &transfer, fixture->now_ms);
}

void fake_exit(struct fixture *fixture, int64_t task, int64_t code)
{
    fake_end(fixture, task, (struct ending){ .outcome = OUTCOME_EXITED, .code = code });
    fake_run_until_idle(fixture);
}

size_t fake_count_actions(const struct fixture *fixture, enum action_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < fixture->engine.actions.len; i++)
        count += fixture->engine.actions.items[i].kind == kind;
    return count;
}

static bool add_text(void *out, void *record)
{
    const struct event_record *event = record;
    buf_addf(out, "%s\n", event->text ? event->text : "");
    return true;
}

bool fake_has_event(struct fixture *fixture, const char *part)
{
    AUTO(buf_free) struct buf events = { 0 };
    fixture_save(fixture);
    fixture_query(fixture, QUERY_EVENTS_AFTER, 0, add_text, &events);
    return strstr(buf_str(&events), part);
}

bool fake_has_discarded(const struct fixture *fixture, struct folder_id folder)
{
    for (size_t i = 0; i < fixture->engine.actions.len; i++) {
        const struct action *action = &fixture->engine.actions.items[i];
        if (action->kind == ACTION_DISCARD && action->discard.kind == folder.kind &&
            action->discard.task == folder.task && action->discard.number == folder.number)
            return true;
    }
    return false;
}
