#include "fake_workers.h"

#include <string.h>

#include "engine/batch/redis_items.h"

/* Takes an item for each letter. */
static void take(struct fixture *fixture, const char *letters)
{
    struct engine *engine = &fixture->engine;
    for (; *letters; letters++) {
        AUTO(buf_free) struct buf text = { 0 };
        buf_addc(&text, *letters);
        redis_items_admit(engine, engine->run.batch.last_serial + 1, &text, fixture->now_ms);
    }
    engine->run.batch.items_known =
        engine->run.batch.items_used + (int64_t)engine->batch.item_buffer.ready.len;
    fake_run_until_idle(fixture);
}

static struct fixture *start(int batch, const char *keys, const char *letters)
{
    AUTO_FREE char *text = xasprintf(
        "script: work\nitems: {redis: 'redis://localhost', key: k, batch: %d, follow: true}\n%s\n",
        batch, keys);
    struct fixture *fixture = fixture_from_file(text, 1);
    take(fixture, letters);
    return fixture;
}

static bool add_disposition(void *context, void *record)
{
    static const char marks[] = {
        [DISPOSITION_OPEN] = '.',    [DISPOSITION_DONE] = '+',     [DISPOSITION_DEAD] = 'x',
        [DISPOSITION_REFUSED] = '!', [DISPOSITION_RETURNED] = '<', [DISPOSITION_REVIVED] = '^',
    };
    buf_addc(context, marks[((const struct item_record *)record)->disposition]);
    return true;
}

/* Decides, and compares what is then stored, with a mark for each item. */
static void assert_dispositions(struct fixture *fixture, const char *expected)
{
    AUTO(buf_free) struct buf fates = { 0 };
    redis_items_decide(&fixture->engine);
    fixture_save(fixture);
    fixture_query(fixture, QUERY_ITEMS_AFTER, 0, add_disposition, &fates);
    assert_string_equal(buf_str(&fates), expected);
}

static void apply_disposition(struct fixture *fixture, int64_t serial)
{
    redis_items_set_applied(&fixture->engine, redis_items_find(&fixture->engine, serial), true);
    fixture_save(fixture);
}

TEST(a_disposition_is_due_only_after_a_sync_that_began_later)
{
    AUTO(fixture_free) struct fixture *fixture = start(1, "", "a");
    struct engine *engine = &fixture->engine;
    int64_t earlier = redis_items_end_round(engine);
    fake_exit(fixture, 1, 0);
    assert_dispositions(fixture, "+");
    engine->batch.redis_items.synced_round = earlier;
    assert_false(redis_items_is_due(engine, redis_items_find(engine, 1)));
    engine->batch.redis_items.synced_round = redis_items_end_round(engine);
    assert_true(redis_items_is_due(engine, redis_items_find(engine, 1)));

    fixture_restart(fixture);
    assert_false(redis_items_is_due(engine, redis_items_find(engine, 1)));
    apply_disposition(fixture, 1);
    assert_null(redis_items_find(engine, 1));
}

TEST(an_item_is_open_until_every_point_has_ended)
{
    AUTO(fixture_free)
    struct fixture *fixture = start(1, "retries: 0\nparameters: {x: {values: [1, 2]}}", "a");
    fake_exit(fixture, 1, 1);
    assert_dispositions(fixture, ".");
    fake_exit(fixture, 2, 0);
    assert_dispositions(fixture, "x");
}

TEST(a_split_batch_hands_its_items_to_its_halves)
{
    AUTO(fixture_free) struct fixture *fixture = start(3, "retries: 0", "abc");
    fake_exit(fixture, 1, 1);
    assert_dispositions(fixture, "...");
    fake_exit(fixture, 2, 0);
    assert_dispositions(fixture, "++.");
    fake_exit(fixture, 3, 1);
    assert_dispositions(fixture, "++x");
}

TEST(a_failure_that_may_be_refunded_is_not_final)
{
    AUTO(fixture_free) struct fixture *fixture = start(1, "retries: 1", "ab");
    fake_exit(fixture, 1, 1);
    fake_wait(fixture, MINUTE_MS);
    fake_exit(fixture, 2, 1);
    fake_exit(fixture, 1, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    assert_dispositions(fixture, "..");
    fake_wait(fixture, MINUTE_MS);
    fake_exit(fixture, 2, 0);
    assert_dispositions(fixture, "x+");
}

TEST(a_dead_item_is_revived_only_by_a_success_after_it_was_dead_lettered)
{
    AUTO(fixture_free) struct fixture *fixture = start(1, "retries: 0", "ab");
    fake_exit(fixture, 1, 1);
    fake_exit(fixture, 2, 1);
    assert_dispositions(fixture, "xx");
    apply_disposition(fixture, 1);
    fixture_resume(fixture, true);
    fixture_restart(fixture);
    fake_run_until_idle(fixture);
    assert_dispositions(fixture, "xx");
    fake_exit(fixture, 1, 0);
    fake_exit(fixture, 2, 0);
    assert_dispositions(fixture, "^x");
    apply_disposition(fixture, 2);
    assert_dispositions(fixture, "^^");
}

TEST(unfinished_items_are_returned_and_leave_the_buffer)
{
    AUTO(fixture_free)
    struct fixture *fixture = start(1, "parameters: {x: {values: [1, 2]}}", "abc");
    struct engine *engine = &fixture->engine;
    fake_exit(fixture, 1, 0);
    fake_exit(fixture, 2, 0);
    engine->batch.item_buffer.busy = true;
    engine_halt(engine, RUN_STOPPED, NULL, 0);
    fake_end(fixture, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    assert_dispositions(fixture, "+..");

    fixture_restart(fixture);
    redis_items_take_over(engine);
    assert_int_equal(engine->batch.item_buffer.ready.len, 2);
    assert_ok(persist_load_redis_tasks(engine, fixture->store, &err));
    assert_int_equal(redis_items_return(engine, true), 0);
    assert_dispositions(fixture, "+<<");
    assert_int_equal(fixture_row(fixture, 3)->state, TASK_CANCELLED);
    assert_int_equal(engine->run.batch.items_returned, 4);
    assert_int_equal(engine_count_uncreated(engine), 0);
}

TEST(an_item_with_a_result_keeps_its_batch_and_its_place)
{
    AUTO(fixture_free)
    struct fixture *fixture = start(2, "parameters: {x: {values: [1, 2, 3]}}", "abc");
    struct engine *engine = &fixture->engine;
    fake_exit(fixture, 1, 1); /* Its halves are tasks 2 and 3. */
    fake_exit(fixture, 2, 0);
    engine->batch.item_buffer.busy = true;
    engine_halt(engine, RUN_STOPPED, NULL, 0);
    fake_end(fixture, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    for (int round = 0; round < 2; round++) {
        assert_int_equal(redis_items_return(engine, true), 2);
        assert_dispositions(fixture, "..<");
        assert_int_equal(fixture_row(fixture, 3)->state, TASK_PENDING);
        assert_int_equal(engine->batch.item_buffer.ready.len, 2);
        assert_int_equal(engine->run.batch.cursor, 1);
        assert_int_equal(engine->run.batch.items_returned, 0);
    }
    assert_int_equal(redis_items_return(engine, false), 0);
    assert_dispositions(fixture, "<<<");
    assert_int_equal(fixture_row(fixture, 3)->state, TASK_CANCELLED);
}

TEST(an_invalid_entry_gets_no_item_number)
{
    AUTO(fixture_free)
    struct fixture *fixture = start(1, "",
                                    "\xff"
                                    "a");
    assert_string_equal(fake_running_task(fixture, 1)->row.items, "[\"a\"]");
    fake_exit(fixture, 1, 0);
    assert_dispositions(fixture, "!+");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_disposition_is_due_only_after_a_sync_that_began_later),
        cmocka_unit_test(an_item_is_open_until_every_point_has_ended),
        cmocka_unit_test(a_split_batch_hands_its_items_to_its_halves),
        cmocka_unit_test(a_failure_that_may_be_refunded_is_not_final),
        cmocka_unit_test(a_dead_item_is_revived_only_by_a_success_after_it_was_dead_lettered),
        cmocka_unit_test(unfinished_items_are_returned_and_leave_the_buffer),
        cmocka_unit_test(an_item_with_a_result_keeps_its_batch_and_its_place),
        cmocka_unit_test(an_invalid_entry_gets_no_item_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
