#include "cli/view/status_printer.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/finish_text.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/objectives_text.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/repeats_text.h"
#include "cli/view/resource_usage_text.h"
#include "cli/view/run_summary.h"
#include "cli/view/run_text.h"
#include "cli/view/service_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"
#include "cli/view/time_text.h"
#include "cli/view/worker_table.h"
#include "client/submit/provenance.h"
#include "coordinator/api_types/revision_reply.h"
#include "spec/workload_traits.h"

#define MAX_ROWS 50
#define MAX_PRUNED 3
#define MAX_STEERING 5

void status_printer_add_provenance(struct text_table *table, const json_t *json)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct provenance_summary provenance = provenance_summary_decode(json, &arena);
    struct buf cell = { 0 };
    if (provenance.code)
        terminal_add(&cell, STYLE_PLAIN, "%.*s", PROVENANCE_DIGITS, provenance.code);
    text_table_take_note(table, STYLE_DIM, "code", &cell);
    if (provenance.git.commit)
        terminal_add(&cell, STYLE_PLAIN, "%.*s%s", PROVENANCE_DIGITS, provenance.git.commit,
                     provenance.git.dirty ? ", dirty" : "");
    text_table_take_note(table, STYLE_DIM, "commit", &cell);
    text_table_add_note(table, STYLE_DIM, "interpreter", provenance.interpreter);
    for (size_t i = 0; i < provenance.images.len; i++)
        text_table_add_note(table, STYLE_DIM, "image", provenance.images.items[i]);
}

static void add_fact(struct text_table *table, const char *label, struct buf *text)
{
    text_table_take_note(table, STYLE_DIM, label, text);
}

static void add_text_fact(struct text_table *table, const char *label, const char *text)
{
    text_table_add_note(table, STYLE_DIM, label, text);
}

static void add_service_facts(struct text_table *table, const struct run_status *status)
{
    struct buf cell = { 0 };
    if (!run_status_is_active(status))
        return;
    service_text_add_address(&cell, status);
    add_fact(table, "address", &cell);
    add_text_fact(table, "outside", status->service.external);
    service_text_add_readiness(&cell, status);
    add_fact(table, "replicas", &cell);
    service_text_add_notes(table, status);
}

static void add_usage_facts(struct text_table *table, const struct run_status *status)
{
    struct buf cell = { 0 };
    usage_text_add_notes(table, status, SIZE_MAX);
    usage_text_add_gpus(&cell, status);
    add_fact(table, "GPUs", &cell);
    usage_text_add_host(&cell, status);
    add_fact(table, "a worker", &cell);
    add_text_fact(table, "added", status->additions);
    for (size_t i = 0; i < status->usage.advice.len; i++)
        add_text_fact(table, "advice", status->usage.advice.items[i]);
    long port = status->prometheus_port;
    const char *pod = status->coordinator.pod;
    AUTO_FREE char *address = pod ? xasprintf("/metrics on port %ld of the pod %s", port, pod)
                                  : xasprintf("http://127.0.0.1:%ld/metrics", port);
    add_text_fact(table, "metrics", port ? address : NULL);
}

static void add_metric_fact(struct text_table *table, const struct metric_status *metric)
{
    struct buf cell = { 0 };
    if (metric->present)
        terminal_add(&cell, STYLE_PLAIN, "%s %s", metric->goal, metric->name);
    if (metric->source.present) {
        buf_adds(&cell, ", read from ");
        metric_text_add_source(&cell, &metric->source);
    }
    add_fact(table, "goal", &cell);
}

static void add_facts(struct text_table *table, const struct run_status *status)
{
    struct buf cell = { 0 };
    add_text_fact(table, "because", status->reason);
    add_text_fact(table, "waiting", status->waiting);
    text_table_add_note(table, STYLE_YELLOW, "manifests", status->manifests_refusal);
    if (status->kind == SPEC_QUEUE)
        run_text_add_item_counts(&cell, status);
    add_fact(table, "items", &cell);
    if (workload_of(status->kind)->serves_traffic)
        add_service_facts(table, status);
    else
        run_text_add_task_counts(&cell, status);
    add_fact(table, "tasks", &cell);
    add_text_fact(table, "pausing", status->pausing);
    time_text_add_duration(&cell, status->elapsed_seconds);
    if (!isnan(status->remaining_seconds)) {
        buf_adds(&cell, ", with about ");
        time_text_add_duration(&cell, ceil(status->remaining_seconds));
        buf_adds(&cell, " left");
    }
    add_fact(table, "time", &cell);
    add_metric_fact(table, &status->metric);
    for (size_t i = 1; i < status->metrics.len; i++)
        add_metric_fact(table, &status->metrics.items[i]);
    objectives_text_add_require(&cell, status);
    add_fact(table, "require", &cell);
    if (!status->front.present)
        task_text_add_best(&cell, status);
    add_fact(table, "best", &cell);
    repeats_text_add_verdict(&cell, status);
    add_fact(table, "verdict", &cell);
    add_text_fact(table, "repeat", status->front.present ? NULL : status->best.command);
    finish_text_add_state(&cell, status);
    add_fact(table, "finish", &cell);
    if (!text_equal(status->profile, SPEC_LOCAL))
        add_text_fact(table, "on", status->profile);
    add_text_fact(table, "owner", status->owner);
    add_text_fact(table, "folder", status->folder);
    if (status->storage.volume)
        terminal_add(&cell, STYLE_PLAIN, "%s:%s", status->storage.volume, status->storage.path);
    add_fact(table, "storage", &cell);
    status_printer_add_provenance(table, status->provenance);
}

static void add_problems(struct text_table *table, const struct run_status *status,
                         const struct strlist *pruned)
{
    struct buf cell = { 0 };
    for (size_t i = 0; i < pruned->len; i++) {
        buf_adds(&cell, pruned->items[i]);
        add_fact(table, "pruned", &cell);
    }
    for (size_t i = 0; i < status->failures.len; i++) {
        task_text_add_failed(&cell, status, &status->failures.items[i]);
        terminal_add(&cell, STYLE_PLAIN, ": %s", status->failures.items[i].reason);
        add_fact(table, "failed", &cell);
    }
    for (size_t i = 0; i < status->disruptions.len; i++) {
        time_text_add_age(&cell, status->disruptions.items[i].at);
        terminal_add(&cell, STYLE_PLAIN, ": %s", status->disruptions.items[i].text);
        add_fact(table, "disruption", &cell);
    }
}

static void add_steering(struct text_table *table, const struct run_status *status)
{
    struct buf cell = { 0 };
    size_t len = status->steering.len;
    for (size_t i = len - MIN(len, MAX_STEERING); i < len; i++) {
        const struct steering_status *change = &status->steering.items[i];
        time_text_add_age(&cell, change->at);
        if (change->by)
            terminal_add(&cell, STYLE_PLAIN, ", by %s", change->by);
        terminal_add(&cell, STYLE_PLAIN, ": %s", change->text);
        add_fact(table, "steered", &cell);
    }
}

static void add_section(struct buf *out, const char *title, const struct text_table *table)
{
    if (table->row_count > 0)
        buf_addf(out, "%s:\n", title);
    text_table_render(table, 2, 0, out);
}

int status_printer_print(struct client *client, const struct run_status *status, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s", status->name);
    terminal_add(&text, STYLE_PLAIN, ": %s, revision %" PRId64 ", ", status->kind_name,
                 status->revision);
    terminal_add(&text,
                 run_status_is_unsupervised(status) ? STYLE_RED : state_style_of_run(status->state),
                 "%s", status->state_name);
    buf_addc(&text, '\n');

    AUTO(text_table_free) struct text_table facts = { 0 };
    AUTO(text_table_free) struct text_table running = { 0 };
    AUTO(text_table_free) struct text_table workers = { 0 };
    AUTO(strlist_free) struct strlist pruned = { 0 };
    if (pruned_trials_describe_latest(client, status, MAX_PRUNED, &pruned, err) < 0)
        return -1;
    add_facts(&facts, status);
    add_usage_facts(&facts, status);
    add_problems(&facts, status, &pruned);
    add_steering(&facts, status);
    text_table_render(&facts, 2, 0, &text);
    objectives_text_add_front(&text, status);
    worker_table_add(&workers, status, MAX_ROWS, true);
    add_section(&text, workload_of(status->kind)->serves_traffic ? "Replicas" : "Workers",
                &workers);
    if (workload_of(status->kind)->runs_to_completion)
        task_text_add_running(&running, status, MAX_ROWS);
    add_section(&text, "Running", &running);
    if (run_summary_add_first_failure(client, status, &text, err) < 0 ||
        run_summary_add_finish_failure(client, status, &text, err) < 0)
        return -1;
    run_text_add_next_steps(&text, status);
    run_text_add_steering_hint(&text, status);
    terminal_write(stdout, &text);
    return 0;
}
