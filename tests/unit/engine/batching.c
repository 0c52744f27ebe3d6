#include "fake_workers.h"

#include <string.h>

#include "engine/worker_events.h"
#include "search/model/rng.h"

#define LETTERS "abcdefghijk"
#define LIST "list: [a, b, c, d, e, f, g, h, i, j, k]"

static struct rig *start(const char *items, const char *keys)
{
    AUTO_FREE char *text = xasprintf("script: work\nitems: {%s}\n%s\n", items, keys);
    struct rig *rig = rig_from_file(text, 1);
    play_settle(rig);
    return rig;
}

/* Each item is one letter. */
static void add_letters(struct buf *out, const struct task_record *task)
{
    for (const char *c = task->items; *c; c++)
        if (strchr(LETTERS, *c))
            buf_addc(out, *c);
}

static struct task *find_running(const struct rig *rig)
{
    for (size_t i = 0; i < rig->engine.task_count; i++)
        if (rig->engine.tasks[i]->row.state == TASK_RUNNING)
            return rig->engine.tasks[i];
    return NULL;
}

/* Fails each task that holds one of the `bad` items, and notes every attempt. */
static void play_out(struct rig *rig, const char *bad, struct buf *story)
{
    for (struct task *task; (task = find_running(rig)); play_wait(rig, MINUTE_MS)) {
        buf_adds(story, story->len ? " " : "");
        add_letters(story, &task->row);
        play_exit(rig, task->row.id, strpbrk(task->row.items, bad) != NULL);
    }
}

TEST(a_failed_batch_is_split_until_the_bad_item_stands_alone)
{
    static const struct {
        const char *items, *keys, *bad, *story;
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
        AUTO(rig_free) struct rig *rig = start(cases[i].items, cases[i].keys);
        AUTO(buf_free) struct buf story = { 0 };
        play_out(rig, cases[i].bad, &story);
        assert_string_equal(story.data, cases[i].story);
        assert_int_equal(rig->engine.run.batch.items_done, cases[i].done);
        assert_int_equal(rig->engine.run.batch.items_failed, cases[i].failed);
        assert_int_equal(rig->engine.run.state, cases[i].failed ? RUN_FAILED : RUN_SUCCEEDED);
    }
}

TEST(a_batch_that_has_saved_its_progress_is_retried_before_it_is_split)
{
    AUTO(rig_free) struct rig *rig = start("list: [a, b], batch: 2", "retries: 1");
    AUTO(buf_free) struct buf story = { 0 };
    assert_true(play_commit(rig, 1, 1));
    play_out(rig, "b", &story);
    assert_string_equal(story.data, "ab ab a b b");
}

TEST(a_broken_chain_stays_halted_until_its_item_is_retried)
{
    AUTO(rig_free) struct rig *rig = start(LIST ", batch: 4", "chain: true\nretries: 0");
    AUTO(buf_free) struct buf story = { 0 };
    play_out(rig, "a", &story);
    for (int retry = 0; retry <= 1; retry++) {
        buf_adds(&story, " |");
        rig_resume(rig, retry);
        play_settle(rig);
        play_out(rig, "", &story);
    }
    assert_string_equal(story.data, "abcd ab a | | a b cd efgh ijk");
}

static void restart_and_reconnect(struct rig *rig)
{
    rig_restart(rig);
    for (size_t i = 0; i < rig->engine.worker_count; i++)
        worker_events_hello(
            &rig->engine, &(struct hello){ .worker = rig->engine.workers[i]->row.id }, rig->now_ms);
}

/* Each commit stands for the items that were applied to make it. */
TEST(a_chain_applies_each_item_once_and_in_order_whatever_befalls_it)
{
    enum {
        MOST_TASKS = 32
    };
    for (int64_t seed = 0; seed < 200; seed++) {
        AUTO(rig_free) struct rig *rig = start(LIST ", batch: 3", "chain: true\nretries: 100");
        const struct run_record *run = &rig->engine.run;
        struct buf applied[MOST_TASKS] = { 0 };
        struct rng rng = rng_for(seed, 0, "fate");
        for (struct task *task; (task = find_running(rig)); play_wait(rig, MINUTE_MS)) {
            int64_t id = task->row.id;
            assert_int_equal(task->row.restored, run->batch.chain_commit);
            assert_false(play_has_discarded(rig, (struct folder_id){ FOLDER_CHECKPOINT,
                                                                     run->batch.chain_task,
                                                                     run->batch.chain_commit }));
            buf_set_len(&applied[id], 0);
            buf_adds(&applied[id], buf_str(&applied[run->batch.chain_task]));
            add_letters(&applied[id], &task->row);

            uint64_t disposition = rng_up_to(&rng, 4);
            assert_true(disposition == 0 || play_commit(rig, id, 1));
            play_end(rig, id,
                     (struct ending){ .outcome = disposition == 1 ? OUTCOME_LOST : OUTCOME_EXITED,
                                      .code = disposition == 0 });
            if (disposition != 2)
                rig_save(rig);
            if (disposition == 2 || disposition == 3)
                restart_and_reconnect(rig);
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
        cmocka_unit_test(a_chain_applies_each_item_once_and_in_order_whatever_befalls_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
