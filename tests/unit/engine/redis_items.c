#include "play.h"

#include <string.h>

#include "engine/batch/redis_items.h"

/* Takes an item for each letter. */
static void take(struct rig *rig, const char *letters)
{
    struct ledger *ledger = &rig->ledger;
    for (; *letters; letters++) {
        AUTO(buf_free) struct buf text = { 0 };
        buf_addc(&text, *letters);
        custody_admit(ledger, ledger->run.last_serial + 1, &text, rig->now_ms);
    }
    ledger->run.items_known = ledger->run.items_used + (int64_t)ledger->intake.ready.len;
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

static bool add_fate(void *context, void *record)
{
    static const char marks[] = {
        [FATE_OPEN] = '.',    [FATE_DONE] = '+',     [FATE_DEAD] = 'x',
        [FATE_REFUSED] = '!', [FATE_RETURNED] = '<', [FATE_REVIVED] = '^',
    };
    buf_addc(context, marks[((const struct item_record *)record)->fate]);
    return true;
}

/* Decides, and compares what is then stored, with a mark for each item. */
static void assert_fates(struct rig *rig, const char *expected)
{
    AUTO(buf_free) struct buf fates = { 0 };
    custody_decide(&rig->ledger);
    rig_save(rig);
    rig_query(rig, QUERY_ITEMS_AFTER, 0, add_fate, &fates);
    assert_string_equal(buf_str(&fates), expected);
}

static void settle(struct rig *rig, int64_t serial)
{
    custody_set_settled(&rig->ledger, custody_find(&rig->ledger, serial), true);
    rig_save(rig);
}

TEST(a_fate_is_due_only_after_a_sync_that_began_later)
{
    AUTO(rig_free) struct rig *rig = start(1, "", "a");
    struct ledger *ledger = &rig->ledger;
    int64_t earlier = custody_end_round(ledger);
    play_exit(rig, 1, 0);
    assert_fates(rig, "+");
    ledger->custody.synced_round = earlier;
    assert_false(custody_is_due(ledger, custody_find(ledger, 1)));
    ledger->custody.synced_round = custody_end_round(ledger);
    assert_true(custody_is_due(ledger, custody_find(ledger, 1)));

    rig_restart(rig);
    assert_false(custody_is_due(ledger, custody_find(ledger, 1)));
    settle(rig, 1);
    assert_null(custody_find(ledger, 1));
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
    struct ledger *ledger = &rig->ledger;
    play_exit(rig, 1, 0);
    play_exit(rig, 2, 0);
    ledger->intake.busy = true;
    ledger_halt(ledger, RUN_STOPPED, NULL, 0);
    play_end(rig, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    assert_fates(rig, "+..");

    rig_restart(rig);
    custody_take_over(ledger);
    assert_int_equal(ledger->intake.ready.len, 2);
    assert_ok(persist_load_holders(ledger, rig->store, &err));
    assert_int_equal(custody_give_back(ledger, true), 0);
    assert_fates(rig, "+<<");
    assert_int_equal(rig_row(rig, 3)->state, TASK_CANCELLED);
    assert_int_equal(ledger->run.items_returned, 4);
    assert_int_equal(ledger_unmade(ledger), 0);
}

TEST(an_item_with_a_result_keeps_its_batch_and_its_place)
{
    AUTO(rig_free) struct rig *rig = start(2, "parameters: {x: {values: [1, 2, 3]}}", "abc");
    struct ledger *ledger = &rig->ledger;
    play_exit(rig, 1, 1); /* Its halves are tasks 2 and 3. */
    play_exit(rig, 2, 0);
    ledger->intake.busy = true;
    ledger_halt(ledger, RUN_STOPPED, NULL, 0);
    play_end(rig, 3, (struct ending){ .outcome = OUTCOME_CANCELLED });
    for (int round = 0; round < 2; round++) {
        assert_int_equal(custody_give_back(ledger, true), 2);
        assert_fates(rig, "..<");
        assert_int_equal(rig_row(rig, 3)->state, TASK_PENDING);
        assert_int_equal(ledger->intake.ready.len, 2);
        assert_int_equal(ledger->run.cursor, 1);
        assert_int_equal(ledger->run.items_returned, 0);
    }
    assert_int_equal(custody_give_back(ledger, false), 0);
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
        cmocka_unit_test(a_fate_is_due_only_after_a_sync_that_began_later),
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
