#include "spec/keys/service.h"

#include <ctype.h>
#include <string.h>

#include "spec/document_layers.h"
#include "spec/launch/template.h"
#include "yaml/expect.h"

#define MAX_PATH_LEN 1024

static int read_port(const struct value_input *input, struct error *err)
{
    int64_t port;
    if (expect_int(input->node, &port, err) < 0 || port < 1 || port > UINT16_MAX)
        return expected(err, input->node, "a port number from 1 to 65535");
    *(int *)input->field = (int)port;
    return 0;
}

/* The path is put into an HTTP request line without escaping. */
static bool is_http_path(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isgraph((unsigned char)*c))
            return false;
    return *text == '/' && strlen(text) <= MAX_PATH_LEN && !strstr(text, "${");
}

static int read_http_path(const struct value_input *input, struct error *err)
{
    const struct node *node = input->node;
    if (!node->text || !is_http_path(node->text))
        return expected(err, node, "an HTTP path with no spaces or placeholders, such as /healthz");
    *(const char **)input->field = node->text;
    return 0;
}

const struct value_type type_port = { "port",
                                      "{\"type\": [\"integer\", \"null\"], \"minimum\": 1, "
                                      "\"maximum\": 65535}",
                                      .read = read_port };
const struct value_type type_http_path = { "path", TEXT_SCHEMA, .is_text = true,
                                           .read = read_http_path };

int service_reject_unusable_keys(struct spec *spec, struct error *err)
{
    static const struct {
        const char *key;
        const char *why_not;
    } unusable[] = {
        { "parameters",
          "a service's replicas are all alike; put the values in `command` or `env`" },
        { "items", "a service takes requests, not items; make the queue a run of its own" },
        { "prepare",
          "a service has no such step; run it first as a job, or start a `script` with it" },
        { "finish", "a service runs until `drover stop`; remove it" },
        { "outputs",
          "a replica never finishes, so it publishes nothing; write to one of `volumes`" },
        { "checkpoint", "a replica keeps no checkpoint; write to one of `volumes`" },
        { "resume_args", "a replica keeps no checkpoint to resume from; remove it" },
        { "timeout", "a service runs until `drover stop`; remove it" },
        { "preload", "a replica starts only once, so it would save nothing; remove it" },
        { "chain", "a service has no items to chain; remove it" },
        { "metric", "a service has no trials to rank; remove it" },
        { "metrics", "a service has no trials to rank; remove it" },
        { "require", "a service has no trials to rank; remove it" },
        { "budget", "a service runs until `drover stop`; remove it, and bound the replicas with "
                    "`parallel` or autoscale.max" },
    };
    if (!node_find(spec->document, "serve"))
        return 0;
    for (size_t i = 0; i < ARRAY_LEN(unusable); i++) {
        struct node *node = node_member(spec->document, unusable[i].key);
        if (!node || node->kind == NODE_NULL)
            continue;
        if (!document_layers_is_from_profile(spec, node))
            return node_key_error(err, node, "cannot be used with `serve`: %s",
                                  unusable[i].why_not);
        node_replace(node, NULL);
    }
    return 0;
}

static void warn_of_unused_port(struct spec *spec)
{
    if (((template_uses(spec->command) | template_uses(spec->env)) & USE_PORT) ||
        template_mentions(spec->command, "DROVER_PORT"))
        return;
    node_warn(&spec->warnings, spec->command->node,
              "passes no port, so the server must read DROVER_PORT: on this machine each replica "
              "has its own, behind %d; if it does not, have it listen on %s",
              spec->serve.port, spec->script ? "\"$DROVER_PORT\"" : "${port}");
}

int service_resolve(struct spec *spec, struct error *err)
{
    struct spec_serve *serve = &spec->serve;
    if (spec->kind != SPEC_SERVICE)
        return 0;
    if (!serve->port)
        return node_key_error(err, node_find(spec->document, "serve"),
                              "has no port; add one, as in serve: {port: 8080}");
    if (!serve->service_port)
        serve->service_port = serve->port;
    if (!node_find(spec->document, "isolate"))
        spec->isolate = !spec_image_workdir(spec);
    if (spec->capabilities.own_network)
        return 0;
    if (spec->prometheus_port == serve->port)
        return spec_refuse(spec, "prometheus", err, "is serve.port too; choose another port");
    warn_of_unused_port(spec);
    return 0;
}
