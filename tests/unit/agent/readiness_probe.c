#include "fake_coordinator.h"

#include "agent/readiness_probe.h"

static const struct strlist no_addresses;

static void finish_try(struct probe *probe)
{
    while (!probe_advance(probe)) {
        struct pollfd fd = probe_poll(probe);
        poll(&fd, 1, clock_timeout_ms(probe->deadline_ms));
    }
}

TEST(only_a_good_status_is_ready_however_it_is_split)
{
    static const struct {
        const char *answer;
        const char *why;
    } cases[] = {
        { "HTTP/1.1 200 OK\r\n\r\nfine", "" },
        { "HTTP/1.0 302 Found\r\n\r\n", "" },
        { "HTTP/1.1 404 Not Found\r\n\r\n", "GET /up gave 404" },
        { "-ERR unknown command\r\n", "GET /up gave an answer that is not HTTP" },
        { "HTTP/1.1", "GET /up gave an answer that is not HTTP" },
        { "", "GET /up gave no answer" },
    };
    AUTO_FD int listener = -1;
    assert_ok(socket_listen("127.0.0.1:0", &listener, &err));
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct probe probe;
        probe_init(&probe, port_of(listener), "/up", &no_addresses);
        probe.timeout_ms = DEADLINE_MS;
        while (!probe.request_sent)
            assert_false(probe_advance(&probe));
        int fd = accept_soon(listener);
        char request[512] = "";
        assert_true(recv(fd, request, sizeof(request) - 1, 0) > 0);
        assert_contains(request, "GET /up HTTP/1.1\r\nHost: 127.0.0.1:");
        for (const char *next = cases[i].answer; *next && !probe.has_result; next++) {
            assert_true(fd_write_all(fd, next, 1));
            assert_false(probe_advance(&probe));
        }
        fd_close(&fd);
        finish_try(&probe);
        assert_string_equal(buf_str(&probe.why), cases[i].why);
        probe_free(&probe);
    }
}

TEST(a_silent_server_times_out)
{
    AUTO_FD int listener = -1;
    assert_ok(socket_listen("127.0.0.1:0", &listener, &err));
    struct probe probe;
    probe_init(&probe, port_of(listener), "/up", &no_addresses);
    probe.timeout_ms = 50;
    finish_try(&probe);
    assert_contains(buf_str(&probe.why), "timed out");
    probe_free(&probe);
}

TEST(a_server_must_listen_where_its_clients_connect)
{
    static const struct {
        const char *listens;
        const char *pod_address;
        const char *why;
    } cases[] = {
        { "127.0.0.1:0", NULL, NULL },
        { "::1:0", NULL, NULL },
        { "127.0.0.2:0", "127.0.0.2", NULL },
        { "127.0.0.1:0", "127.0.0.2",
          "it listens only on 127.0.0.1, which no other pod can reach" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FD int listener = -1;
        struct error no_ipv6;
        if (socket_listen(cases[i].listens, &listener, &no_ipv6) < 0)
            continue;
        AUTO(strlist_free) struct strlist addresses = { 0 };
        if (cases[i].pod_address)
            strlist_add(&addresses, cases[i].pod_address);
        struct probe probe;
        probe_init(&probe, port_of(listener), "", &addresses);
        finish_try(&probe);
        if (cases[i].why)
            assert_contains(buf_str(&probe.why), cases[i].why);
        else
            assert_string_equal(buf_str(&probe.why), "");
        shutdown(listener, SHUT_RDWR);
        finish_try(&probe);
        assert_contains(buf_str(&probe.why), "nothing listens on port");
        probe_free(&probe);
    }
}

TEST(both_ways_of_listing_give_just_the_servers_live_ends)
{
    AUTO_FD int listener = -1;
    assert_ok(socket_listen("127.0.0.1:0", &listener, &err));
    uint16_t port = port_of(listener);
    for (int i = 0; i < 200; i++) { /* The side that closes first is left in TIME_WAIT. */
        AUTO_FD int client = connect_to(port);
        close(accept_soon(listener));
        assert_int_equal(recv(client, &(char){ 0 }, 1, 0), 0);
    }
    AUTO_FD int open = connect_to(port);
    AUTO_FD int half = connect_to(port);
    AUTO_FD int open_end = accept_soon(listener);
    AUTO_FD int half_end = accept_soon(listener);
    shutdown(half, SHUT_WR);
    assert_true(open_end >= 0 && recv(half_end, &(char){ 0 }, 1, 0) == 0);

    bool (*const ways[])(uint16_t, struct tcp_connections *) = { tcp_connections_list,
                                                                 tcp_connections_list_from_proc };
    for (size_t way = 0; way < ARRAY_LEN(ways); way++) {
        /* A listing is not atomic, so other programs' sockets can disturb it. */
        AUTO(tcp_connections_free) struct tcp_connections found = { 0 };
        for (int tries = 0; tries < 100 && found.len != 2; tries++) {
            tcp_connections_free(&found);
            assert_true(ways[way](port, &found));
        }
        assert_int_equal(found.len, 2);
        for (size_t i = 0; i < found.len; i++)
            assert_int_equal(found.items[i].peer_port,
                             port_of(found.items[i].closing ? half : open));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_good_status_is_ready_however_it_is_split),
        cmocka_unit_test(a_silent_server_times_out),
        cmocka_unit_test(a_server_must_listen_where_its_clients_connect),
        cmocka_unit_test(both_ways_of_listing_give_just_the_servers_live_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
