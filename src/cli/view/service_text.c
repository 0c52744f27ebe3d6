#include "cli/view/service_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "platform/platform.h"

void service_text_add_readiness(struct buf *out, const struct run_status *status)
{
    const struct service_status *service = &status->service;
    if (service->sleep == SLEEP_STATUS_ASLEEP)
        terminal_add(out, STYLE_GREEN, "asleep");
    else if (service->sleep == SLEEP_STATUS_WAKING)
        terminal_add(out, STYLE_YELLOW, "waking");
    else
        terminal_add(out, service->ready >= service->replicas ? STYLE_GREEN : STYLE_YELLOW,
                     "%" PRId64 "/%" PRId64 " ready", service->ready, service->replicas);
}

void service_text_add_address(struct buf *out, const struct run_status *status)
{
    const struct service_status *service = &status->service;
    if (service->address)
        terminal_add(out, STYLE_CYAN, "%s:%" PRId64, service->address, service->port);
}

void service_text_add_rollout(struct buf *out, const struct run_status *status)
{
    const struct service_status *service = &status->service;
    int64_t old = service->ready - service->updated;
    bool is_failing = service->rollout == ROLLOUT_STATUS_FAILING;
    bool is_replacing = service->rollout == ROLLOUT_STATUS_GOING && old != 0;
    if (!run_status_is_active(status) || !(is_failing || is_replacing))
        return;
    buf_addf(out, "revision %" PRId64, status->revision);
    if (is_failing)
        terminal_add(out, STYLE_RED, " is failing");
    buf_addf(out, ": %" PRId64 " of %" PRId64 " updated", service->updated, service->replicas);
    if (old > 0)
        buf_addf(out, ", %" PRId64 " old still serving", old);
}

void service_text_add_notes(struct text_table *table, const struct run_status *status)
{
    struct buf cell = { 0 };
    service_text_add_rollout(&cell, status);
    text_table_take_note(table, STYLE_CYAN, "rollout", &cell);
    if (status->service.held > 0)
        buf_addf(&cell, "%" PRId64 " connection%s, until a replica is ready", status->service.held,
                 text_plural(status->service.held));
    text_table_take_note(table, STYLE_YELLOW, "holding", &cell);
    text_table_add_note(table, STYLE_YELLOW, "problem", status->service.problem);
}

void service_text_add_directions(struct buf *out, const struct run_status *status)
{
    const struct service_status *service = &status->service;
    if (!service->address)
        return;
    buf_adds(out, "Reach it at ");
    service_text_add_address(out, status);
    if (!platform_find(status->profile)->capabilities.own_network) {
        buf_adds(out, ".\n");
        return;
    }
    buf_adds(out, " in the cluster,\n");
    if (service->external)
        terminal_add(out, STYLE_PLAIN, "at %s:%" PRId64 " from outside, ", service->external,
                     service->port);
    else if (service->node_port)
        buf_addf(out, "on port %" PRId64 " of any node, ", service->node_port);
    terminal_add(out, STYLE_PLAIN, "or from here with `drover forward %s`.", status->name);
    buf_addc(out, '\n');
}
