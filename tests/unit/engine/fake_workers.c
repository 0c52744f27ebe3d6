#include "fake_workers.h"

#include "engine/worker_events.h"

bool play_greet(struct rig *rig, int64_t worker, struct attempt_id *held)
{
    struct hello hello = { .worker = worker, .held = held, .held_len = held != NULL };
    xstrset(&engine_worker(&rig->engine, worker)->address, "127.0.0.1");
    return worker_events_hello(&rig->engine, &hello, rig->now_ms);
}

static bool move_workers(struct rig *rig)
{
    struct engine *engine = &rig->engine;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker->row.state >= WORKER_RETIRED) {
            worker_events_worker_gone(engine, worker, (struct worker_exit){ .how = "has ended" },
                                      rig->now_ms);
            return true;
        }
    }
    bool moved = false;
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i]->row.state == WORKER_STARTING)
            moved = play_greet(rig, engine->workers[i]->row.id, NULL);
    return moved;
}

void play_settle(struct rig *rig)
{
    do {
        rig_schedule(rig);
        rig_save(rig);
    } while (move_workers(rig));
}

struct rig *play_start(int64_t tasks, int64_t slots, const char *keys)
{
    struct rig *rig = rig_new(tasks, slots, keys);
    play_settle(rig);
    return rig;
}

void play_wait(struct rig *rig, int64_t duration_ms)
{
    rig->now_ms += duration_ms;
    for (size_t i = 0; i < rig->engine.worker_count; i++)
        worker_events_message(&rig->engine, rig->engine.workers[i]->row.id,
                              &(struct message){ .type = MESSAGE_HEARTBEAT }, rig->now_ms);
    play_settle(rig);
}

struct task *play_task(struct rig *rig, int64_t task)
{
    struct task *found = engine_task(&rig->engine, task);
    if (!found || found->row.state != TASK_RUNNING) {
        fail_msg("task %d is not running", (int)task);
        abort();
    }
    return found;
}

void play_output(struct rig *rig, int64_t task, enum stream stream, int64_t offset,
                 const char *text)
{
    const struct task *running = play_task(rig, task);
    struct output output = { task_attempt(running), stream, offset, { text, strlen(text) } };
    worker_events_message(&rig->engine, running->row.worker,
                          &(struct message){ MESSAGE_OUTPUT, .output = output }, rig->now_ms);
}

void play_print(struct rig *rig, int64_t task, const char *text)
{
    play_output(rig, task, STREAM_STDOUT, play_task(rig, task)->row.offsets[STREAM_STDOUT], text);
}

void play_end(struct rig *rig, int64_t task, struct ending ending)
{
    const struct task *running = play_task(rig, task);
    ending.id = task_attempt(running);
    worker_events_message(&rig->engine, running->row.worker,
                          &(struct message){ MESSAGE_ENDING, .ending = ending }, rig->now_ms);
}

void play_sample(struct rig *rig, int64_t worker, struct usage usage)
{
    worker_events_message(&rig->engine, worker,
                          &(struct message){ MESSAGE_SAMPLE, .sample = { usage, "" } },
                          rig->now_ms);
}

bool play_commit(struct rig *rig, int64_t task, int64_t count)
{
    const struct task_record *row = &play_task(rig, task)->row;
    struct folder_id folder = { FOLDER_CHECKPOINT, task, checkpoint_id(row->attempts, count) };
    struct transfer transfer = { true, folder, row->worker, row->attempts, .token = "" };
    return worker_events_checkpoint(&rig->engine, &transfer, rig->now_ms);
}

void play_exit(struct rig *rig, int64_t task, int64_t code)
{
    play_end(rig, task, (struct ending){ .outcome = OUTCOME_EXITED, .code = code });
    play_settle(rig);
}

size_t play_count(const struct rig *rig, enum action_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < rig->engine.actions.len; i++)
        count += rig->engine.actions.items[i].kind == kind;
    return count;
}

static bool add_text(void *out, void *record)
{
    const struct event_record *event = record;
    buf_addf(out, "%s\n", event->text ? event->text : "");
    return true;
}

bool play_has_told(struct rig *rig, const char *part)
{
    AUTO(buf_free) struct buf told = { 0 };
    rig_save(rig);
    rig_query(rig, QUERY_EVENTS_AFTER, 0, add_text, &told);
    return strstr(buf_str(&told), part);
}

bool play_has_discarded(const struct rig *rig, struct folder_id folder)
{
    for (size_t i = 0; i < rig->engine.actions.len; i++) {
        const struct action *action = &rig->engine.actions.items[i];
        if (action->kind == ACTION_DISCARD && action->discard.kind == folder.kind &&
            action->discard.task == folder.task && action->discard.number == folder.number)
            return true;
    }
    return false;
}
