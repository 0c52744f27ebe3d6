#include "ui/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/random.h>

#include "base/fs.h"
#include "base/socket.h"
#include "base/text.h"
#include "http/server.h"
#include "ui/page.h"

#define LOOPBACK "127.0.0.1"
#define HTTP_FORBIDDEN 403

struct ui_server {
    int fd; /* the listening socket, until `http` takes it */
    struct evhttp *http;
    struct run_list *run_list;
    char *token;
    char *url;
    struct buf page;
    struct buf policy;
};

DEFINE_AUTO_STRUCT(struct evkeyvalq, evhttp_clear_headers)

static void reply(struct evhttp_request *request, int code, const char *type, const char *body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Cross-Origin-Resource-Policy", "same-origin");
    evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
    evhttp_send_reply(request, code, NULL, NULL);
}

static void refuse(struct evhttp_request *request, int code, const char *why)
{
    reply(request, code, "text/plain; charset=utf-8", why);
}

/* libevent keeps a request alive until this reply, even if the browser has left. */
static void reply_json(void *request, const json_t *answer)
{
    AUTO_FREE char *text = json_format(answer);
    reply(request, HTTP_OK, "application/json", text);
}

static void serve_query(const struct ui_server *server, struct evhttp_request *request,
                        const struct evkeyvalq *params)
{
    const char *name = evhttp_find_header(params, "run");
    const char *with = evhttp_find_header(params, "with");
    const struct ui_query *query = ui_query_find(evhttp_find_header(params, "what"));
    AUTO_JSON json_t *with_json = with ? json_loads(with, 0, NULL) : json_object();
    if (!name || !query || !json_is_object(with_json)) {
        refuse(request, HTTP_BADREQUEST, "There is no such question.\n");
        return;
    }
    struct run_connection *connection = run_list_find(server->run_list, name);
    if (connection && run_connection_ask(connection, query, with_json, reply_json, request))
        return;
    AUTO_JSON json_t *answer =
        json_pack("{ss}", "error",
                  connection ? "it has yet to answer earlier questions" : "there is no such run");
    reply_json(request, answer);
}

/* Guards against DNS rebinding, by which another website could reach this port under its own name.
 * The port is not checked, since it may be a tunnel's. */
static bool is_addressed_here(struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    return text_equal(host, LOOPBACK) || text_equal(host, "localhost") || text_equal(host, "[::1]");
}

static bool has_token(const struct ui_server *server, const struct evkeyvalq *params)
{
    const char *given = evhttp_find_header(params, "token");
    size_t len = strlen(server->token);
    return given && strlen(given) == len && CRYPTO_memcmp(given, server->token, len) == 0;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct ui_server *server = context;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri);
    AUTO(evhttp_clear_headers) struct evkeyvalq params = { 0 };
    evhttp_parse_query_str(evhttp_uri_get_query(uri), &params);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Security-Policy",
                      server->policy.data);
    if (!is_addressed_here(request)) {
        refuse(request, HTTP_FORBIDDEN, "This page answers only to " LOOPBACK " and localhost.\n");
    } else if (!has_token(server, &params)) {
        refuse(request, HTTP_FORBIDDEN,
               "Open the whole address that `drover ui` printed. Its token is new each time.\n");
    } else if (text_equal(path, "/")) {
        reply(request, HTTP_OK, "text/html; charset=utf-8", server->page.data);
    } else if (text_equal(path, "/runs")) {
        AUTO_JSON json_t *runs = run_list_to_json(server->run_list);
        reply_json(request, runs);
    } else if (text_equal(path, "/ask")) {
        serve_query(server, request, &params);
    } else {
        refuse(request, HTTP_NOTFOUND, "There is no such page.\n");
    }
}

int ui_server_open(int port, struct ui_server **out, struct error *err)
{
    AUTO_FREE char *wanted = xasprintf(LOOPBACK ":%d", port);
    AUTO_FD int fd = -1;
    struct sockaddr_in bound = { 0 };
    uint64_t random[2];
    if (socket_listen(wanted, &fd, err) < 0) {
        const struct error cause = *err;
        return error_set(err, ERR_INVALID, "%s; give another --port, or none", cause.message);
    }
    if (getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){ sizeof(bound) }) < 0 ||
        getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, errno, "make the page's address");

    struct ui_server *server = xcalloc(1, sizeof(*server));
    server->fd = fd_steal(&fd);
    server->token = xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    server->url =
        xasprintf("http://" LOOPBACK ":%d/?token=%s", ntohs(bound.sin_port), server->token);
    page_add(&server->page, NULL);
    page_add_policy(&server->policy, true);
    *out = server;
    return 0;
}

void ui_server_start(struct ui_server *server, struct event_base *events, struct run_list *run_list)
{
    server->http = http_server_new(events, fd_steal(&server->fd));
    evhttp_set_gencb(server->http, on_request, server);
    server->run_list = run_list;
}

void ui_server_close(struct ui_server *server)
{
    if (!server)
        return;
    if (server->http)
        evhttp_free(server->http);
    fd_close(&server->fd);
    free(server->token);
    free(server->url);
    buf_free(&server->page);
    buf_free(&server->policy);
    free(server);
}

const char *ui_server_url(const struct ui_server *server)
{
    return server->url;
}
