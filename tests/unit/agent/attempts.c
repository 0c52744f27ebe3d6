#include "fake_coordinator.h"

#include "agent/install_script.h"
#include "wire/folder_transfer.h"

#define SLOTS 16

static void receive_output(struct fake_coordinator *fake, const char *root)
{
    AUTO(connection_close)
    struct connection connection = connection_of(accept_soon(fake->listener));
    assert_ok(connection_expect(&connection, MESSAGE_TRANSFER, &err));
    assert_int_equal(connection.message.transfer.folder.kind, FOLDER_OUTPUT);
    assert_ok(connection_send(&connection, &connection.message, &err));
    struct message accepted = message_reply(NULL);
    assert_ok(transfer_receive(&connection, &(struct transfer_target){ .root = root }, &err));
    assert_ok(connection_send(&connection, &accepted, &err));
}

TEST(a_pruned_task_uploads_its_output_however_it_exits)
{
    static const struct {
        const char *on_sigterm;
        int64_t grace_ms;
    } cases[] = { { "'exit 0'", HOUR_MS },
                  { "'exit 1'", HOUR_MS },
                  { "-", HOUR_MS },
                  { "''", 20 },
                  { "''", 0 } };
    struct fake_coordinator fake = fake_start(1, HOUR_MS);
    fake_accept(&fake);
    for (int task = 1; task <= (int)ARRAY_LEN(cases); task++) {
        AUTO_FREE char *script = xasprintf(
            "trap %s TERM; echo best >work/output-%d/model; echo; while :; do sleep 0.02; done",
            cases[task - 1].on_sigterm, task);
        fake_assign(&fake, task, script, (struct assignment){ 0 });
        fake_expect(&fake, MESSAGE_OUTPUT);
        fake_cancel(&fake, task, cases[task - 1].grace_ms, true);
        receive_output(&fake, "received");
        const struct ending *ending = &fake_expect(&fake, MESSAGE_ENDING)->ending;
        assert_int_equal(ending->outcome, OUTCOME_CANCELLED);
        assert_true(ending->has_output);
        assert_file("received/model", "best\n");
        fs_discard("received");
    }
    fake_retire(&fake);
}

TEST(a_task_that_finished_before_it_was_pruned_still_succeeds)
{
    struct fake_coordinator fake = fake_start(1, HOUR_MS);
    fake_accept(&fake);
    fake_assign(&fake, 1, "echo best >work/output-1/model", (struct assignment){ 0 });
    assert_int_equal(poll(&(struct pollfd){ fake.listener, POLLIN, 0 }, 1, DEADLINE_MS), 1);
    fake_cancel(&fake, 1, 0, true);
    receive_output(&fake, "received");
    const struct ending *ending = &fake_expect(&fake, MESSAGE_ENDING)->ending;
    assert_int_equal(ending->outcome, OUTCOME_EXITED);
    assert_true(ending->has_output);
    fake_retire(&fake);
}

TEST(sixteen_tasks_run_at_once_and_the_loss_of_one_runner_spares_the_rest)
{
    struct fake_coordinator fake = fake_start(1, HOUR_MS);
    fake_accept(&fake);
    for (int task = 1; task < SLOTS; task++) {
        AUTO_FREE char *script =
            xasprintf("echo; while [ ! -e go ]; do sleep 0.05; done; exit %d", task);
        fake_assign(&fake, task, script, (struct assignment){ 0 });
        fake_expect(&fake, MESSAGE_OUTPUT);
    }
    fake_assign(&fake, SLOTS, "kill -9 $PPID; sleep 1000", (struct assignment){ 0 });
    assert_int_equal(fake_expect(&fake, MESSAGE_ENDING)->ending.outcome, OUTCOME_LOST);
    put_file("go", "");
    for (int i = 1; i < SLOTS; i++) {
        const struct ending *ending = &fake_expect(&fake, MESSAGE_ENDING)->ending;
        assert_int_equal(ending->outcome, OUTCOME_EXITED);
        assert_int_equal(ending->code, ending->id.task);
    }
    fake_retire(&fake);
}

TEST(each_oom_kill_explains_one_ending)
{
    static const struct {
        enum outcome outcome;
        int code;
        int kills_before;
        int kills_after;
        bool lacked_memory;
    } in_order[] = {
        { OUTCOME_SIGNALLED, SIGKILL, 0, 0, false },
        { OUTCOME_EXITED, 0, 0, 1, false },
        { OUTCOME_CANCELLED, SIGKILL, 0, 1, false },
        { OUTCOME_SIGNALLED, SIGKILL, 0, 1, true },
        { OUTCOME_EXITED, 1, 0, 1, false }, /* another task's own failure */
        { OUTCOME_EXITED, 1, 0, 2, true },  /* its child was killed */
        { OUTCOME_EXITED, 137, 1, 2, true },
        { OUTCOME_EXITED, 1, 5, 5, false }, /* those kills were before it started */
        { OUTCOME_EXITED, 1, 5, 7, true },
        { OUTCOME_EXITED, 1, 5, 7, true },
        { OUTCOME_SIGNALLED, SIGSEGV, 5, 7, false },
    };
    AUTO(oom_tracker_free) struct oom_tracker *tracker = oom_tracker_new();
    for (size_t i = 0; i < ARRAY_LEN(in_order); i++) {
        struct ending ending = { .outcome = in_order[i].outcome, .code = in_order[i].code };
        assert_int_equal(
            oom_claim(tracker, &ending, in_order[i].kills_before, in_order[i].kills_after),
            in_order[i].lacked_memory);
    }
}

TEST(a_restarted_container_installs_again_in_fresh_code)
{
    struct attempt_files files = { &(struct agent_config){ .work_dir = "work" },
                                   .assignment = &(struct assignment){ .install = "make" } };
    put_file("work/installed", "");
    put_file("work/snapshot-2/built", "");
    put_file("work/prepared/data", "kept");
    assert_false(install_script_is_due(&files));
    install_script_reset("work");
    assert_true(install_script_is_due(&files));
    assert_int_equal(access("work/snapshot-2", F_OK), -1);
    assert_file("work/prepared/data", "kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_pruned_task_uploads_its_output_however_it_exits),
        SCRATCH_TEST(a_task_that_finished_before_it_was_pruned_still_succeeds),
        SCRATCH_TEST(sixteen_tasks_run_at_once_and_the_loss_of_one_runner_spares_the_rest),
        cmocka_unit_test(each_oom_kill_explains_one_ending),
        SCRATCH_TEST(a_restarted_container_installs_again_in_fresh_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
