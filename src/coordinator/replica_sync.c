#include "coordinator/replica_sync.h"

#include "base/text.h"
#include "coordinator/dispatch.h"
#include "engine/service/replica.h"
#include "engine/worker_events.h"

#define DISCOVER_EVERY_MS 500

static void take_in_newcomers(struct coordinator *coordinator)
{
    struct backend *backend = coordinator->backend;
    for (struct newcomer newcomer; backend->ops->discover(backend, &newcomer);) {
        struct worker *worker =
            news_worker_found(&coordinator->ledger, newcomer.handle, newcomer.revision);
        backend->ops->adopt(backend, &worker->row);
        dispatch_observe_soon(coordinator);
    }
}

int64_t lineup_discover(struct coordinator *coordinator, int64_t now_ms)
{
    if (coordinator->revision->spec->kind != SPEC_SERVICE)
        return NEVER_MS;
    if (now_ms >= coordinator->discover_at_ms) {
        take_in_newcomers(coordinator);
        coordinator->discover_at_ms = now_ms + DISCOVER_EVERY_MS;
    }
    return coordinator->discover_at_ms;
}

int64_t lineup_identify(struct coordinator *coordinator, const char *handle)
{
    const struct ledger *ledger = &coordinator->ledger;
    if (coordinator->revision->spec->kind != SPEC_SERVICE || coordinator->settling)
        return 0;
    take_in_newcomers(coordinator);
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (text_equal(ledger->workers[i]->row.handle, handle))
            return ledger->workers[i]->row.id;
    return 0;
}

void lineup_publish(struct coordinator *coordinator)
{
    const struct ledger *ledger = &coordinator->ledger;
    if (coordinator->revision->spec->kind != SPEC_SERVICE)
        return;
    AUTO_FREE struct seat *seats = xcalloc(ledger->worker_count + 1, sizeof(*seats));
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *worker = ledger->workers[i];
        seats[i] =
            (struct seat){ worker->row.id, replica_is_ready(worker) ? (int)worker->row.port : 0,
                           worker->surplus };
    }
    bool goes_on = ledger_is_active(ledger) && !ledger_is_halting(ledger);
    struct lineup lineup = { goes_on ? ledger_parallel(ledger) : 0, seats, ledger->worker_count };
    coordinator->backend->ops->line_up(coordinator->backend, &lineup);
}
