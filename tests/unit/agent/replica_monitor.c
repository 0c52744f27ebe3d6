#include "fake_coordinator.h"

#include "agent/tcp_connections.h"

/* The test listens in the replica's place, so that it decides what the probe and the drain see. */
#define SERVER                                                                                     \
    "trap ': >terminated; exit' TERM; : >started; while [ ! -e crash ]; do sleep 0.02; done; rm "  \
    "crash; exit 3"
#define A_WHILE_MS 300

struct service {
    struct fake_coordinator fake;
    int listener;
    uint16_t port;
};

static struct service start(struct serving serving)
{
    struct service service = { .fake = fake_start(0, 1) };
    const struct hello *hello = fake_accept(&service.fake);
    assert_int_equal(hello->worker, 0);
    assert_string_equal(hello->handle, "pod");
    assert_ok(socket_listen("127.0.0.1:0", &service.listener, &err));
    serving.port = service.port = port_of(service.listener);
    fake_assign(&service.fake, 1, SERVER, (struct assignment){ .serving = serving });
    wait_for_file("started");
    return service;
}

static void expect_readiness(struct service *service, const char *why)
{
    const struct readiness *readiness = &fake_expect(&service->fake, MESSAGE_READINESS)->readiness;
    assert_string_equal(readiness->why, why);
    assert_int_equal(readiness->ready, !*why);
    assert_int_equal(readiness->port, service->port);
}

static void answer(struct service *service, const char *text)
{
    AUTO_FD int fd = accept_soon(service->listener);
    char request[512];
    assert_true(recv(fd, request, sizeof(request), 0) > 0);
    assert_true(fd_write_all(fd, text, strlen(text)));
}

static void expect_outcome(struct service *service, enum outcome outcome)
{
    const struct ending *ending = &fake_expect(&service->fake, MESSAGE_ENDING)->ending;
    assert_int_equal(ending->outcome, outcome);
    assert_false(ending->has_output || ending->committed_at_exit);
}

static void finish(struct service *service)
{
    fake_retire(&service->fake);
    fd_close(&service->listener);
}

static void assert_not_terminated(void)
{
    clock_sleep_ms(A_WHILE_MS);
    assert_int_equal(access("terminated", F_OK), -1);
}

TEST(readiness_follows_the_probes_but_not_a_single_failure)
{
    struct service service = start((struct serving){ .ready_path = "/up" });
    answer(&service, "HTTP/1.1 503 Busy\r\n\r\n");
    expect_readiness(&service, "GET /up gave 503");
    answer(&service, "HTTP/1.1 200 OK\r\n\r\n");
    expect_readiness(&service, "");
    answer(&service, "HTTP/1.1 500 Oops\r\n\r\n");
    answer(&service, "HTTP/1.1 501 Oops\r\n\r\n");
    answer(&service, "HTTP/1.1 502 Oops\r\n\r\n");
    expect_readiness(&service, "GET /up gave 502");
    finish(&service);
}

TEST(a_replica_outlives_the_offline_timeout_and_resends_its_readiness)
{
    struct service service = start((struct serving){ 0 });
    expect_readiness(&service, "");
    fake_disconnect(&service.fake);
    clock_sleep_ms(A_WHILE_MS);
    assert_int_equal(fake_accept(&service.fake)->held_len, 1);
    expect_readiness(&service, "");
    finish(&service);
}

TEST(sigterm_waits_for_the_last_client)
{
    struct service service = start((struct serving){ .drain_ms = HOUR_MS });
    expect_readiness(&service, "");
    int client = connect_to(service.port);
    fake_cancel(&service.fake, 1, HOUR_MS, false);
    expect_readiness(&service, "it is ending");
    shutdown(client, SHUT_WR);
    assert_not_terminated();
    fd_close(&service.listener);
    fd_close(&client);
    expect_outcome(&service, OUTCOME_CANCELLED);
    assert_file("terminated", "");
    finish(&service);
}

TEST(the_probes_own_connections_do_not_hold_a_drain_up)
{
    struct service service = start((struct serving){ .drain_ms = HOUR_MS });
    expect_readiness(&service, "");
    fake_cancel(&service.fake, 1, HOUR_MS, false);
    expect_outcome(&service, OUTCOME_CANCELLED);
    finish(&service);
}

TEST(a_drain_has_a_limit)
{
    struct service service = start((struct serving){ .drain_ms = 100 });
    expect_readiness(&service, "");
    AUTO_FD int client = connect_to(service.port);
    assert_true(client >= 0);
    fake_cancel(&service.fake, 1, HOUR_MS, false);
    expect_outcome(&service, OUTCOME_CANCELLED);
    finish(&service);
}

TEST(a_replica_waits_before_draining_unless_there_is_no_grace)
{
    struct service service = start((struct serving){ .settle_ms = HOUR_MS });
    expect_readiness(&service, "");
    fake_cancel(&service.fake, 1, 1, false);
    assert_not_terminated();
    fake_cancel(&service.fake, 1, 0, false);
    expect_outcome(&service, OUTCOME_CANCELLED);
    finish(&service);
}

TEST(an_exit_during_the_drain_is_no_crash)
{
    struct service service = start((struct serving){ .settle_ms = HOUR_MS });
    expect_readiness(&service, "");
    kill(service.fake.agent, SIGTERM);
    fake_expect(&service.fake, MESSAGE_LEAVING);
    expect_readiness(&service, "it is ending");
    put_file("crash", "");
    expect_outcome(&service, OUTCOME_INTERRUPTED);
    finish(&service);
}

TEST(a_signal_drains_it_without_a_coordinator)
{
    struct service service = start((struct serving){ .drain_ms = HOUR_MS });
    expect_readiness(&service, "");
    AUTO_FD int client = connect_to(service.port);
    assert_true(client >= 0);
    fake_disconnect(&service.fake);
    kill(service.fake.agent, SIGTERM);
    assert_not_terminated();
    fd_close(&service.listener);
    fake_finish(&service.fake);
    assert_file("terminated", "");
}

TEST(a_signal_ends_an_agent_whose_connections_keep_closing)
{
    struct fake_coordinator fake = fake_start(0, 1);
    assert_ok(socket_listen(fake.address, &fake.listener, &err));
    for (int i = 0; i < 3; i++)
        close(accept_soon(fake.listener));
    kill(fake.agent, SIGTERM);
    fake_finish(&fake);
}

TEST(a_crash_is_reported_to_the_coordinator_without_files)
{
    struct service service = start((struct serving){ 0 });
    expect_readiness(&service, "");
    put_file("work/checkpoint-1/weights", "1");
    put_file("work/output-1/model", "1");
    put_file("crash", "");
    expect_readiness(&service, "it has exited");
    expect_outcome(&service, OUTCOME_EXITED);
    finish(&service);
}

TEST(the_agent_restarts_a_crashed_replica_without_a_coordinator)
{
    struct service service = start((struct serving){ 0 });
    expect_readiness(&service, "");
    fake_disconnect(&service.fake);
    fs_discard("started");
    put_file("crash", "");
    wait_for_file("started");
    assert_int_equal(fake_accept(&service.fake)->held_len, 1);
    fake_cancel(&service.fake, 1, HOUR_MS, false);
    expect_outcome(&service, OUTCOME_CANCELLED);
    assert_contains(buf_str(&service.fake.output), "starting it again");
    finish(&service);
}

/* Other programs' sockets may crowd the announcement out, so it tries until one gets through. */
TEST(a_connection_that_is_over_between_two_samples_is_seen)
{
    AUTO_FD int announcements = tcp_connections_subscribe();
    AUTO_FD int listener = -1;
    assert_ok(socket_listen("127.0.0.1:0", &listener, &err));
    AUTO_FREE char *address = xasprintf("127.0.0.1:%d", port_of(listener));
    AUTO(tcp_connections_free) struct tcp_connections closed = { 0 };
    for (int tries = 0; closed.len == 0; tries++) {
        assert_true(tries < 1000);
        int client;
        assert_ok(socket_connect(address, &client, &err));
        close(client);
        close(accept_soon(listener));
        clock_sleep_ms(20);
        if (!tcp_connections_read_closed(announcements, port_of(listener), &closed))
            tcp_connections_free(&closed);
    }
    assert_true(closed.items[0].closing);
    assert_int_not_equal(closed.items[0].peer_port, port_of(listener));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(readiness_follows_the_probes_but_not_a_single_failure),
        SCRATCH_TEST(a_replica_outlives_the_offline_timeout_and_resends_its_readiness),
        SCRATCH_TEST(sigterm_waits_for_the_last_client),
        SCRATCH_TEST(the_probes_own_connections_do_not_hold_a_drain_up),
        SCRATCH_TEST(a_drain_has_a_limit),
        cmocka_unit_test(a_connection_that_is_over_between_two_samples_is_seen),
        SCRATCH_TEST(a_replica_waits_before_draining_unless_there_is_no_grace),
        SCRATCH_TEST(an_exit_during_the_drain_is_no_crash),
        SCRATCH_TEST(a_signal_drains_it_without_a_coordinator),
        SCRATCH_TEST(a_signal_ends_an_agent_whose_connections_keep_closing),
        SCRATCH_TEST(a_crash_is_reported_to_the_coordinator_without_files),
        SCRATCH_TEST(the_agent_restarts_a_crashed_replica_without_a_coordinator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
