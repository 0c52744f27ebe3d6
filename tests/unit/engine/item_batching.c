#include "fake_workers.h"

#include <string.h>

#include "engine/worker_events.h"
#include "search/model/rng.h"

#define LETTERS "abcdefghijk"
#define LIST "list: [a, b, c, d, e, f, g, h, i, j, k]"

static struct fixture *start(const char *items, const char *keys)
{
    AUTO_FREE char *text = xasprintf("script: work\nitems: {%s}\n%s\n", items, keys);
    struct fixture *fixture = fixture_from_file(text, 1);
    fake_run_until_idle(fixture);
    return fixture;
}

/* Each item is one letter. */
static void add_letters(struct buf *out, const struct task_record *task)
{
    for (const char *c = task->items; *c; c++)
        if (strchr(LETTERS, *c))
            buf_addc(out, *c);
}

static struct task *find_running(const struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->engine.task_count; i++)
        if (fixture->engine.tasks[i]->row.state == TASK_RUNNING)
            return fixture->engine.tasks[i];
    return NULL;
}

/* Fails each task that holds one of the `bad` items, and records every attempt. */
static void run_to_end(struct fixture *fixture, const char *bad, struct buf *history)
{
    for (struct task *task; (task = find_running(fixture)); fake_wait(fixture, MINUTE_MS)) {
        buf_adds(history, history->len ? " " : "");
        add_letters(history, &task->row);
        fake_exit(fixture, task->row.id, strpbrk(task->row.items, bad) != NULL);
    }
}

TEST(a_failed_batch_is_split_until_the_bad_item_stands_alone)
{
    static const struct {
        const char *items, *keys, *bad, *history;
        int64_t done, failed;
    } cases[] = {
        { LIST ", batch: 4", "", "", "abcd efgh ijk", 11, 0 },
        { LIST ", batch: 8", "retries: 0", "f", "abcdefgh abcd efgh ef e f gh ijk", 10, 1 },
        { "list: [a, b], batch: 2", "retries: 1", "a", "ab a b a", 1, 1 },
        { "list: [a, b, c], batch: 2", "parameters: {x: {values: [1, 2]}}", "", "ab ab c c", 6, 0 },
        { LIST ", batch: 100", "retries: 0", LETTERS, LETTERS " abcdef abc ab a b c def de d e", 0,
          5 },
        { LIST ", batch: 4", "chain: true\nretries: 1", "f", "abcd efgh ef e f f", 5, 1 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = start(cases[i].items, cases[i].keys);
        AUTO(buf_free) struct buf history = { 0 };
        run_to_end(fixture, cases[i].bad, &history);
        assert_string_equal(history.data, cases[i].history);
        assert_int_equal(fixture->engine.run.batch.items_done, cases[i].done);
        assert_int_equal(fixture->engine.run.batch.items_failed, cases[i].failed);
        assert_int_equal(fixture->engine.run.state, cases[i].failed ? RUN_FAILED : RUN_SUCCEEDED);
    }
}

TEST(a_batch_that_has_saved_its_progress_is_retried_before_it_is_split)
{
    AUTO(fixture_free) struct fixture *fixture = start("list: [a, b], batch: 2", "retries: 1");
    AUTO(buf_free) struct buf history = { 0 };
    assert_true(fake_commit(fixture, 1, 1));
    run_to_end(fixture, "b", &history);
    assert_string_equal(history.data, "ab ab a b b");
}

TEST(a_broken_chain_stays_halted_until_its_item_is_retried)
{
    AUTO(fixture_free)
    struct fixture *fixture = start(LIST ", batch: 4", "chain: true\nretries: 0");
    AUTO(buf_free) struct buf history = { 0 };
    run_to_end(fixture, "a", &history);
    for (int retry = 0; retry <= 1; retry++) {
        buf_adds(&history, " |");
        fixture_resume(fixture, retry);
        fake_run_until_idle(fixture);
        run_to_end(fixture, "", &history);
    }
    assert_string_equal(history.data, "abcd ab a | | a b cd efgh ijk");
}

static void restart_and_reconnect(struct fixture *fixture)
{
    fixture_restart(fixture);
    for (size_t i = 0; i < fixture->engine.worker_count; i++)
        worker_events_hello(&fixture->engine,
                            &(struct hello){ .worker = fixture->engine.workers[i]->row.id },
                            fixture->now_ms);
}

/* Each commit stands for the items that were applied to make it. */
TEST(a_chain_applies_each_item_once_and_in_order_despite_faults)
{
    enum {
        MOST_TASKS = 32
    };
    for (int64_t seed = 0; seed < 200; seed++) {
        AUTO(fixture_free)
        struct fixture *fixture = start(LIST ", batch: 3", "chain: true\nretries: 100");
        const struct run_record *run = &fixture->engine.run;
        struct buf applied[MOST_TASKS] = { 0 };
        struct rng rng = rng_for(seed, 0, "fate");
        for (struct task *task; (task = find_running(fixture)); fake_wait(fixture, MINUTE_MS)) {
            int64_t id = task->row.id;
            assert_int_equal(task->row.restored, run->batch.chain_commit);
            assert_false(fake_has_discarded(
                fixture, (struct folder_id){ FOLDER_CHECKPOINT, run->batch.chain_task,
                                             run->batch.chain_commit }));
            buf_set_len(&applied[id], 0);
            buf_adds(&applied[id], buf_str(&applied[run->batch.chain_task]));
            add_letters(&applied[id], &task->row);

            uint64_t disposition = rng_up_to(&rng, 4);
            assert_true(disposition == 0 || fake_commit(fixture, id, 1));
            fake_end(fixture, id,
                     (struct ending){ .outcome = disposition == 1 ? OUTCOME_LOST : OUTCOME_EXITED,
                                      .code = disposition == 0 });
            if (disposition != 2)
                fixture_save(fixture);
            if (disposition == 2 || disposition == 3)
                restart_and_reconnect(fixture);
        }
        assert_int_equal(run->state, RUN_SUCCEEDED);
        assert_string_equal(applied[run->batch.chain_task].data, LETTERS);
        for (size_t i = 0; i < MOST_TASKS; i++)
            buf_free(&applied[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_batch_is_split_until_the_bad_item_stands_alone),
        cmocka_unit_test(a_batch_that_has_saved_its_progress_is_retried_before_it_is_split),
        cmocka_unit_test(a_broken_chain_stays_halted_until_its_item_is_retried),
        cmocka_unit_test(a_chain_applies_each_item_once_and_in_order_despite_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
