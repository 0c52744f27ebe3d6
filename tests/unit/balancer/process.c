/* Runs a real balancer, which is this program in its balancer mode, between sockets that the test
 * holds. */
#include "../scratch.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "balancer/balancer.h"
#include "balancer/loopback.h"
#include "balancer/supervisor.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "base/test_override.h"
#include "base/text.h"

#define DEADLINE_MS (30 * SECOND_MS)
#define QUIET_MS 100

#define UNTIL(condition)                                                                           \
    for (int64_t end_ms = clock_steady_ms() + DEADLINE_MS; !(condition); clock_sleep_ms(5))        \
    assert_true(clock_steady_ms() < end_ms)

/* A port that stays the test's own, and refuses until something listens on it. */
struct test_port {
    int fd;
    int port;
};

static struct {
    char *folder; /* also used as the run's id */
    struct supervisor *supervisor;
    struct test_port service;
    struct test_port a;
    struct test_port b;
    int64_t wait_ms;
    struct event_base *events;
    struct service_traffic traffic; /* with all the events so far */
} fixture;

static struct test_port new_test_port(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
    return (struct test_port){ fd, ntohs(address.sin_port) };
}

static void swap_supervisor(int port)
{
    supervisor_free(fixture.supervisor);
    fixture.supervisor = supervisor_new(&(struct supervisor_config){ .socket_dir = fixture.folder,
                                                                     .run_id = fixture.folder,
                                                                     .port = port,
                                                                     .wait_ms = fixture.wait_ms });
}

static int set_up(void **state)
{
    int result = scratch_enter(state);
    fixture = (__typeof__(fixture)){ .folder = *state,
                                     .service = new_test_port(),
                                     .a = new_test_port(),
                                     .b = new_test_port(),
                                     .events = event_base_new() };
    swap_supervisor(fixture.service.port);
    return result | listen(fixture.a.fd, SOMAXCONN);
}

static int tear_down(void **state)
{
    close(fixture.service.fd);
    close(fixture.a.fd);
    close(fixture.b.fd);
    supervisor_kill(fixture.supervisor);
    supervisor_free(fixture.supervisor);
    event_base_free(fixture.events);
    unsetenv("DROVER_TEST_BALANCER_WAIT_MS");
    unsetenv("DROVER_TEST_DESCRIPTORS");
    return scratch_leave(state);
}

static bool has_input(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) > 0;
}

static int dial(struct test_port test_port)
{
    int fd = loopback_dial(test_port.port, false);
    UNTIL(socket_is_connected(fd));
    socket_set_blocking(fd, DEADLINE_MS);
    return fd;
}

static int answer(struct test_port test_port)
{
    assert_true(has_input(test_port.fd, DEADLINE_MS));
    int fd = accept4(test_port.fd, NULL, NULL, SOCK_CLOEXEC);
    socket_set_blocking(fd, DEADLINE_MS);
    return fd;
}

static void assert_carries(int from, int to)
{
    char got[6] = "";
    assert_int_equal(send(from, "hello", 5, MSG_NOSIGNAL), 5);
    assert_int_equal(recv(to, got, 5, MSG_WAITALL), 5);
    assert_string_equal(got, "hello");
}

static void assert_reaches(struct test_port service, struct test_port replica)
{
    AUTO_FD int client = dial(service);
    AUTO_FD int server = answer(replica);
    assert_carries(client, server);
}

static void assert_reset(int fd)
{
    assert_int_equal(recv(fd, &(char){ 0 }, 1, 0), -1);
    assert_int_equal(errno, ECONNRESET);
}

/* 0 if there is none. */
static pid_t find_balancer(int port)
{
    AUTO_FREE char *marker = xasprintf("_DROVER_BALANCER_PORT=%d", port);
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++)
        if (table.procs[i].parent == getpid() && proc_has_variable(table.procs[i].pid, marker))
            return table.procs[i].pid;
    return 0;
}

static void serve_a(void)
{
    supervisor_serve(fixture.supervisor, &(struct replica_address){ .port = fixture.a.port }, 1);
}

TEST(a_server_may_speak_first_and_answer_after_the_client_has_finished)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    assert_carries(server, client);
    assert_carries(client, server);
    shutdown(client, SHUT_WR);
    assert_int_equal(recv(server, &(char){ 0 }, 1, 0), 0);
    assert_carries(server, client);
    fd_close(&server);
    assert_int_equal(recv(client, &(char){ 0 }, 1, 0), 0);
}

#define PERIOD 251

/* Sends until the socket stays full. Each byte is its offset modulo PERIOD. */
static size_t fill(int fd)
{
    static unsigned char pattern[PERIOD * 256];
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = (unsigned char)(i % PERIOD);
    size_t total = 0;
    while (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, QUIET_MS) > 0) {
        ssize_t sent = send(fd, pattern + total % PERIOD, sizeof(pattern) - PERIOD, MSG_DONTWAIT);
        total += (size_t)MAX(sent, 0);
        assert_true(total < GIB);
    }
    return total;
}

static size_t read_pattern_to_the_end(int fd)
{
    unsigned char piece[5000];
    size_t total = 0;
    for (ssize_t got; (got = recv(fd, piece, sizeof(piece), 0)) > 0;)
        for (ssize_t i = 0; i < got; i++)
            if (piece[i] != total++ % PERIOD)
                fail_msg("byte %zu is wrong", total);
    return total;
}

TEST(a_side_that_does_not_read_holds_back_its_own_sender_and_loses_nothing)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    size_t up = fill(client);
    size_t down = fill(server);
    assert_reaches(fixture.service, fixture.a);
    shutdown(client, SHUT_WR);
    shutdown(server, SHUT_WR);
    assert_int_equal(read_pattern_to_the_end(server), up);
    assert_int_equal(read_pattern_to_the_end(client), down);
}

TEST(a_reset_is_forwarded_as_a_reset)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    assert_carries(client, server);
    loopback_abort(server);
    fd_close(&server);
    assert_reset(client);
}

TEST(the_response_to_a_refused_upload_is_delivered)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    fill(client);
    assert_int_equal(send(server, "no", 2, 0), 2);
    fd_close(&server);
    char got[3] = "";
    assert_int_equal(recv(client, got, 2, MSG_WAITALL), 2);
    assert_string_equal(got, "no");
}

TEST(a_replica_that_refuses_costs_no_connection)
{
    supervisor_serve(
        fixture.supervisor,
        (struct replica_address[]){ { .port = fixture.b.port }, { .port = fixture.a.port } }, 2);
    for (int i = 0; i < 4; i++)
        assert_reaches(fixture.service, fixture.a);
}

TEST(a_replica_may_listen_on_ipv6_alone)
{
    char address[32];
    snprintf(address, sizeof(address), "::1:%d", fixture.b.port);
    AUTO_FD int listener = -1;
    struct error err;
    if (socket_listen(address, &listener, &err) < 0)
        skip();
    supervisor_serve(fixture.supervisor, &(struct replica_address){ .port = fixture.b.port }, 1);
    assert_reaches(fixture.service, (struct test_port){ listener, fixture.b.port });
}

TEST(a_client_waits_for_a_replica)
{
    supervisor_serve(fixture.supervisor, NULL, 0);
    AUTO_FD int client = dial(fixture.service);
    assert_false(has_input(client, QUIET_MS));
    serve_a();
    AUTO_FD int server = answer(fixture.a);
    assert_carries(client, server);
}

TEST(a_client_does_not_wait_for_ever)
{
    setenv("DROVER_TEST_BALANCER_WAIT_MS", "100", 1);
    supervisor_serve(fixture.supervisor, &(struct replica_address){ .port = fixture.b.port }, 1);
    AUTO_FD int client = loopback_dial(fixture.service.port, false);
    socket_set_blocking(client, DEADLINE_MS);
    assert_reset(client);
}

static void sleep_with_limit(int64_t wait_ms)
{
    fixture.wait_ms = wait_ms;
    swap_supervisor(fixture.service.port);
    supervisor_serve(fixture.supervisor, NULL, 0);
}

static struct service_traffic traffic(void)
{
    event_base_loop(fixture.events, EVLOOP_NONBLOCK);
    struct service_traffic latest = supervisor_take_traffic(fixture.supervisor, fixture.events);
    latest.arrived += fixture.traffic.arrived;
    latest.expired += fixture.traffic.expired;
    return fixture.traffic = latest;
}

TEST(it_reports_a_client_until_the_replica_has_ended_the_connection)
{
    sleep_with_limit(HOUR_MS);
    UNTIL(traffic().is_diverted);
    AUTO_FD int client = dial(fixture.service);
    UNTIL(traffic().held == 1);
    supervisor_serve(fixture.supervisor,
                     &(struct replica_address){ .port = fixture.a.port, .host = "127.0.0.1" }, 1);
    AUTO_FD int server = answer(fixture.a);
    assert_carries(client, server);
    UNTIL(traffic().held == 0);
    assert_int_equal(fixture.traffic.open, 1);
    assert_false(fixture.traffic.is_diverted);
    fd_close(&server);
    UNTIL(traffic().open == 0);
    assert_int_equal(fixture.traffic.arrived, 1);
    assert_int_equal(fixture.traffic.expired, 0);
}

TEST(the_next_supervisor_learns_of_a_client_that_waited_too_long)
{
    sleep_with_limit(100);
    UNTIL(traffic().is_known);
    swap_supervisor(fixture.service.port);
    AUTO_FD int client = loopback_dial(fixture.service.port, false);
    socket_set_blocking(client, DEADLINE_MS);
    assert_reset(client);
    supervisor_serve(fixture.supervisor, NULL, 0);
    UNTIL(traffic().expired == 1);
}

TEST(it_holds_only_so_many_clients_and_the_others_wait_in_the_backlog)
{
    int clients[1100];
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, limit.rlim_max }) < 0)
        skip();
    setenv("DROVER_TEST_DESCRIPTORS", "4096", 1);
    sleep_with_limit(HOUR_MS);
    for (size_t i = 0; i < ARRAY_LEN(clients); i++)
        clients[i] = dial(fixture.service);
    UNTIL(traffic().held >= 1024);
    clock_sleep_ms(INT64_C(3) * QUIET_MS);
    assert_int_equal(traffic().held, 1024);
    serve_a();
    for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
        AUTO_FD int server = answer(fixture.a);
        assert_int_equal(send(server, "!", 1, MSG_NOSIGNAL), 1);
    }
    for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
        assert_int_equal(recv(clients[i], &(char){ 0 }, 1, 0), 1);
        close(clients[i]);
    }
}

TEST(a_balancer_that_is_closed_lets_go_of_its_held_clients)
{
    sleep_with_limit(HOUR_MS);
    AUTO_FD int client = dial(fixture.service);
    UNTIL(traffic().held == 1);
    supervisor_close(fixture.supervisor);
    assert_reset(client);
}

TEST(clients_beyond_its_descriptors_wait_their_turn)
{
    setenv("DROVER_TEST_DESCRIPTORS", "32", 1);
    serve_a();
    int clients[40];
    for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
        clients[i] = dial(fixture.service);
        assert_int_equal(send(clients[i], &(uint8_t){ (uint8_t)i }, 1, 0), 1);
    }
    for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
        AUTO_FD int server = answer(fixture.a);
        uint8_t which;
        assert_int_equal(recv(server, &which, 1, 0), 1);
        assert_carries(server, clients[which]);
        close(clients[which]);
    }
}

TEST(a_new_supervisor_adopts_the_balancer_and_restarts_it)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    pid_t first = find_balancer(fixture.service.port);
    assert_true(first > 0);
    swap_supervisor(fixture.service.port);
    assert_reaches(fixture.service, fixture.a);
    serve_a();
    assert_carries(client, server);
    assert_int_equal(find_balancer(fixture.service.port), first);

    kill(first, SIGKILL);
    UNTIL((supervisor_check(fixture.supervisor),
           kill(first, 0) < 0 && find_balancer(fixture.service.port)));
    assert_reaches(fixture.service, fixture.a);
}

TEST(a_new_port_opens_and_the_old_one_finishes_its_connections)
{
    serve_a();
    AUTO_FD int client = dial(fixture.service);
    AUTO_FD int server = answer(fixture.a);
    swap_supervisor(fixture.b.port);
    serve_a();
    assert_reaches(fixture.b, fixture.a);
    UNTIL(loopback_probe(fixture.service.port) == 0);
    assert_false(supervisor_finds_balancer(fixture.folder, fixture.service.port));
    assert_true(supervisor_finds_balancer(fixture.folder, fixture.b.port));
    assert_carries(client, server);
    fd_close(&client);
    fd_close(&server);
    UNTIL(!find_balancer(fixture.service.port));
}

TEST(a_port_in_use_is_an_error_until_it_is_free)
{
    AUTO_FD int other_listener = loopback_listen(fixture.service.port);
    serve_a();
    assert_contains(supervisor_error(fixture.supervisor), "Address already in use");
    fd_close(&other_listener);
    UNTIL((supervisor_check(fixture.supervisor), !supervisor_error(fixture.supervisor)));
    assert_reaches(fixture.service, fixture.a);
}

TEST(the_balancer_exits_when_its_run_is_deleted)
{
    serve_a();
    assert_reaches(fixture.service, fixture.a);
    swap_supervisor(fixture.service.port);
    AUTO_FREE char *file = xasprintf("balancer-%d.sock", fixture.service.port);
    assert_int_equal(unlink(file), 0);
    UNTIL(!find_balancer(fixture.service.port));
}

#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], BALANCER_MODE)) {
        struct error err;
        rlim_t limit = (rlim_t)test_override_int("DESCRIPTORS", 256);
        return setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, limit }) < 0 ||
               balancer_run(&err) < 0;
    }
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_server_may_speak_first_and_answer_after_the_client_has_finished),
        FIXTURE_TEST(a_side_that_does_not_read_holds_back_its_own_sender_and_loses_nothing),
        FIXTURE_TEST(a_reset_is_forwarded_as_a_reset),
        FIXTURE_TEST(the_response_to_a_refused_upload_is_delivered),
        FIXTURE_TEST(a_replica_that_refuses_costs_no_connection),
        FIXTURE_TEST(a_replica_may_listen_on_ipv6_alone),
        FIXTURE_TEST(a_client_waits_for_a_replica),
        FIXTURE_TEST(a_client_does_not_wait_for_ever),
        FIXTURE_TEST(it_reports_a_client_until_the_replica_has_ended_the_connection),
        FIXTURE_TEST(the_next_supervisor_learns_of_a_client_that_waited_too_long),
        FIXTURE_TEST(it_holds_only_so_many_clients_and_the_others_wait_in_the_backlog),
        FIXTURE_TEST(a_balancer_that_is_closed_lets_go_of_its_held_clients),
        FIXTURE_TEST(clients_beyond_its_descriptors_wait_their_turn),
        FIXTURE_TEST(a_new_supervisor_adopts_the_balancer_and_restarts_it),
        FIXTURE_TEST(a_new_port_opens_and_the_old_one_finishes_its_connections),
        FIXTURE_TEST(a_port_in_use_is_an_error_until_it_is_free),
        FIXTURE_TEST(the_balancer_exits_when_its_run_is_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
