#include "cli/view/service_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "spec/spec.h"

static int64_t figure(const json_t *status, const char *name)
{
    return json_get_int(json_object_get(status, "service"), name);
}

enum rollout service_rollout(const json_t *status)
{
    const char *rollout = json_text_at(status, "service.rollout");
    return text_equal(rollout, "going")     ? ROLLOUT_GOING
           : text_equal(rollout, "failing") ? ROLLOUT_FAILING
                                            : ROLLOUT_DONE;
}

int64_t service_count_old(const json_t *status)
{
    return figure(status, "ready") - figure(status, "updated");
}

void service_add_readiness(struct buf *out, const json_t *status)
{
    int64_t ready = figure(status, "ready");
    int64_t wanted = figure(status, "replicas");
    terminal_add(out, ready >= wanted ? STYLE_GREEN : STYLE_YELLOW, "%" PRId64 "/%" PRId64 " ready",
                 ready, wanted);
}

void service_add_address(struct buf *out, const json_t *status)
{
    const char *host = json_text_at(status, "service.address");
    if (host)
        terminal_add(out, STYLE_CYAN, "%s:%" PRId64, host, figure(status, "port"));
}

void service_add_rollout(struct buf *out, const json_t *status)
{
    enum rollout rollout = service_rollout(status);
    int64_t old = service_count_old(status);
    if (!status_is_active(status) || rollout == ROLLOUT_DONE ||
        (rollout == ROLLOUT_GOING && old == 0))
        return;
    buf_addf(out, "revision %" PRId64, json_get_int(status, "revision"));
    if (rollout == ROLLOUT_FAILING)
        terminal_add(out, STYLE_RED, " is failing");
    buf_addf(out, ": %" PRId64 " of %" PRId64 " updated", figure(status, "updated"),
             figure(status, "replicas"));
    if (old > 0)
        buf_addf(out, ", %" PRId64 " old still serving", old);
}

void service_add_notes(struct text_table *table, const json_t *status)
{
    struct buf cell = { 0 };
    service_add_rollout(&cell, status);
    text_table_take_note(table, STYLE_CYAN, "rollout", &cell);
    text_table_add_note(table, STYLE_YELLOW, "trouble", json_text_at(status, "service.trouble"));
}

void service_add_directions(struct buf *out, const json_t *status)
{
    const char *external = json_text_at(status, "service.external");
    if (!json_text_at(status, "service.address"))
        return;
    buf_adds(out, "Reach it at ");
    service_add_address(out, status);
    if (text_equal(json_get_text(status, "profile"), SPEC_LOCAL)) {
        buf_adds(out, ".\n");
        return;
    }
    buf_adds(out, " in the cluster,\n");
    if (external)
        terminal_add(out, STYLE_PLAIN, "at %s:%" PRId64 " from outside, ", external,
                     figure(status, "port"));
    else if (figure(status, "node_port"))
        buf_addf(out, "on port %" PRId64 " of any node, ", figure(status, "node_port"));
    terminal_add(out, STYLE_PLAIN, "or from here with `drover forward %s`.",
                 json_get_text(status, "name"));
    buf_addc(out, '\n');
}
