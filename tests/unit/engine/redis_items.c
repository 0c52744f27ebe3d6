#include "fake_workers.h"

#include <string.h>

#include "engine/batch/redis_items.h"

/* Takes an item for each letter. */
static void take(struct rig *rig, const char *letters)
{
    struct engine *engine = &rig->engine;
    for (; *letters; letters++) {
        AUTO(buf_free) struct buf text = { 0 };
        buf_addc(&text, *letters);
        redis_items_admit(engine, engine->run.batch.last_serial + 1, &text, rig->now_ms);
    }
    engine->run.batch.items_known =
        engine->run.batch.items_used + (int64_t)engine->batch.item_buffer.ready.len;
    play_settle(rig);
}

static struct rig *start(int batch, const char *keys, const char *letters)
{
    AUTO_FREE char *text = xasprintf(
        "script: work\nitems: {redis: 'redis://localhost', key: k, batch: %d, follow: true}\n%s\n",
        batch, keys);
    struct rig *rig = rig_from_file(text, 1);
    take(rig, letters);
    return rig;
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
static void assert_fates(struct rig *rig, const char *expected)
{
    AUTO(buf_free) struct buf fates = { 0 };
    redis_items_decide(&rig->engine);
    rig_save(rig);
    rig_query(rig, QUERY_ITEMS_AFTER, 0, add_disposition, &fates);
    assert_string_equal(buf_str(&fates), expected);
}

static void settle(struct rig *rig, int64_t serial)
{
    redis_items_set_applied(&rig->engine, redis_items_find(&rig->engine, serial), true);
    rig_save(rig);
}

TEST(a_disposition_is_due_only_after_a_sync_that_began_later)
{
    AUTO(rig_free) struct rig *rig = start(1, "", "a");
    struct engine *engine = &rig->engine;
    int64_t earlier = redis_items_end_round(engine);
    play_exit(rig, 1, 0);
    assert_fates(rig, "+");
    engine->batch.redis_items.synced_round = earlier;
    assert_false(redis_items_is_due(engine, redis_items_find(engine, 1)));
    engine->batch.redis_items.synced_round = redis_items_end_round(engine);
    assert_true(redis_items_is_due(engine, redis_items_find(engine, 1)));

    rig_restart(rig);
    assert_false(redis_items_is_due(engine, redis_items_find(engine, 1)));
    settle(rig, 1);
    assert_null(redis_items_find(engine, 1));
}

TEST(an_item_is_open_until_every_point_has_ended)
{
    AUTO(rig_free) struct rig *rig = start(1, "retries: 0\nparameters: {x: {values: [1, 2]}}", "a");
    play_exit(rig, 1, 1);
    assert_fates(rig, ".");
    play_exit(rig, 2, 0);
    assert_fates(rig, "x");
}

TEST(a_split_batch_hands_its_items_to_its_halves)
{
    AUTO(rig_free) struct rig *rig = start(3, "retries: 0", "abc");
    play_exit(rig, 1, 1);
    assert_fates(rig, "...");
    play_exit(rig, 2, 0);
    assert_fates(rig, "++.");
    play_exit(rig, 3, 1);
    assert_fates(rig, "++x");
}

TEST(a_failure_that_may_be_refunded_is_not_final)
{
    AUTO(rig_free) struct rig *rig = start(1, "retries: 1", "ab");
    play_exit(rig, 1, 1);
    play_wait(rig, MINUTE_MS);
    play_exit(rig, 2, 1);
    play_exit(rig, 1, 1);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
    assert_fates(rig, "..");
    play_wait(rig, MINUTE_MS);
    play_exit(rig, 2, 0);
    assert_fates(rig, "x+");
}

TEST(a_dead_item_is_revived_only_by_a_success_after_its_burial)
{
    AUTO(rig_free) struct rig *rig = start(1, "retries: 0", "ab");
    play_exit(rig, 1, 1);
    play_exit(rig, 2, 1);
    assert_fates(rig, "xx");
    settle(rig, 1);
    rig_resume(rig, true);
    rig_restart(rig);
    play_settle(rig);
    assert_fates(rig, "xx");
    play_exit(rig, 1, 0);
    play_exit(rig, 2, 0);
    assert_fates(rig, "^x");
    settle(rig, 2);
    assert_fates(rig, "^^");
}

TEST(what_is_unfinished_goes_back_and_leaves_the_intake)
{
    AUTO(rig_free) struct rig *rig = start(1, "parameters: {x: {values: [1, 2]}}", "abc");
    struct engine *engine = &rig->engine;
    play_exit(rig, 1, 0);
    play_exit(rig, 2, 0);
    engine->batch.item_buffer.busy = true;
    engine_halt(engine, RUN_STOPPED, NULL, 0);
    play_end(rig, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    assert_fates(rig, "+..");

    rig_restart(rig);
    redis_items_take_over(engine);
    assert_int_equal(engine->batch.item_buffer.ready.len, 2);
    assert_ok(persist_load_redis_tasks(engine, rig->store, &err));
    assert_int_equal(redis_items_return(engine, true), 0);
    assert_fates(rig, "+<<");
    assert_int_equal(rig_row(rig, 3)->state, TASK_CANCELLED);
    assert_int_equal(engine->run.batch.items_returned, 4);
    assert_int_equal(engine_count_uncreated(engine), 0);
}

TEST(an_item_with_a_result_keeps_its_batch_and_its_place)
{
    AUTO(rig_free) struct rig *rig = start(2, "parameters: {x: {values: [1, 2, 3]}}", "abc");
    struct engine *engine = &rig->engine;
    play_exit(rig, 1, 1); /* Its halves are tasks 2 and 3. */
    play_exit(rig, 2, 0);
    engine->batch.item_buffer.busy = true;
    engine_halt(engine, RUN_STOPPED, NULL, 0);
    play_end(rig, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    for (int round = 0; round < 2; round++) {
        assert_int_equal(redis_items_return(engine, true), 2);
        assert_fates(rig, "..<");
        assert_int_equal(rig_row(rig, 3)->state, TASK_PENDING);
        assert_int_equal(engine->batch.item_buffer.ready.len, 2);
        assert_int_equal(engine->run.batch.cursor, 1);
        assert_int_equal(engine->run.batch.items_returned, 0);
    }
    assert_int_equal(redis_items_return(engine, false), 0);
    assert_fates(rig, "<<<");
    assert_int_equal(rig_row(rig, 3)->state, TASK_CANCELLED);
}

TEST(an_unfit_entry_takes_no_place_among_the_items)
{
    AUTO(rig_free)
    struct rig *rig = start(1, "",
                            "\xff"
                            "a");
    assert_string_equal(play_task(rig, 1)->row.items, "[\"a\"]");
    play_exit(rig, 1, 0);
    assert_fates(rig, "!+");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_disposition_is_due_only_after_a_sync_that_began_later),
        cmocka_unit_test(an_item_is_open_until_every_point_has_ended),
        cmocka_unit_test(a_split_batch_hands_its_items_to_its_halves),
        cmocka_unit_test(a_failure_that_may_be_refunded_is_not_final),
        cmocka_unit_test(a_dead_item_is_revived_only_by_a_success_after_its_burial),
        cmocka_unit_test(what_is_unfinished_goes_back_and_leaves_the_intake),
        cmocka_unit_test(an_item_with_a_result_keeps_its_batch_and_its_place),
        cmocka_unit_test(an_unfit_entry_takes_no_place_among_the_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
