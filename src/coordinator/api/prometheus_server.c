#include "coordinator/api/prometheus_server.h"

#include <event2/buffer.h>
#include <event2/http.h>

#include "base/socket.h"
#include "coordinator/api/prometheus_text.h"
#include "coordinator/api/status.h"
#include "http/server.h"

struct prometheus_server {
    struct event_loop *loop;
    struct loaded_run *run;
    struct evhttp *http;
};

static void on_scrape(struct evhttp_request *request, void *context)
{
    struct prometheus_server *server = context;
    AUTO(run_status_free) struct run_status status = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    struct error err;
    if (status_describe(server->run, event_loop_now_ms(server->loop), &status, &err) < 0) {
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    prometheus_text_add(&text, &status);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.len);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

int prometheus_server_new(struct event_loop *loop, struct loaded_run *run, int port,
                          struct prometheus_server **out, struct error *err)
{
    AUTO_FREE char *address = xasprintf("%s:%d", run->host->is_remote ? "" : "127.0.0.1", port);
    int fd;
    if (socket_listen(address, &fd, err) < 0)
        return error_wrap(err, "serve `prometheus`");
    struct prometheus_server *server = xmalloc(sizeof(*server));
    *server = (struct prometheus_server){ loop, run, http_server_new(loop->events, fd) };
    evhttp_set_cb(server->http, "/metrics", on_scrape, server);
    *out = server;
    return 0;
}

void prometheus_server_free(struct prometheus_server *server)
{
    if (server)
        evhttp_free(server->http);
    free(server);
}
