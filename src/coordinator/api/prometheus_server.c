#include "coordinator/api/prometheus_server.h"

#include <event2/buffer.h>
#include <event2/http.h>

#include "base/socket.h"
#include "coordinator/api/prometheus_text.h"
#include "coordinator/api/status.h"
#include "http/server.h"

struct prometheus {
    struct evhttp *http;
    int port;
};

static void on_scrape(struct evhttp_request *request, void *coordinator)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    struct error err;
    if (status_describe(coordinator, &status, &err) < 0) {
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    prometheus_text_add(&text, &status);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.len);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static int open_server(struct coordinator *coordinator, int port, struct evhttp **out,
                       struct error *err)
{
    AUTO_FREE char *address =
        xasprintf("%s:%d", coordinator->host->is_remote ? "" : "127.0.0.1", port);
    int fd;
    if (socket_listen(address, &fd, err) < 0)
        return error_wrap(err, "serve `prometheus`");
    struct evhttp *http = httpd_new(coordinator->events, fd);
    evhttp_set_cb(http, "/metrics", on_scrape, coordinator);
    *out = http;
    return 0;
}

int prometheus_server_listen(struct coordinator *coordinator, int port, struct error *err)
{
    struct evhttp *http = NULL;
    if (coordinator->prometheus && coordinator->prometheus->port == port)
        return 0;
    if (port && open_server(coordinator, port, &http, err) < 0)
        return -1;
    prometheus_server_close(coordinator);
    if (http) {
        coordinator->prometheus = xmalloc(sizeof(struct prometheus));
        *coordinator->prometheus = (struct prometheus){ http, port };
    }
    return 0;
}

void prometheus_server_close(struct coordinator *coordinator)
{
    if (coordinator->prometheus)
        evhttp_free(coordinator->prometheus->http);
    free(STEAL(coordinator->prometheus));
}

int prometheus_server_port(const struct coordinator *coordinator)
{
    return coordinator->prometheus ? coordinator->prometheus->port : 0;
}
