#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/view/metric_text.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/run_summary.h"
#include "cli/view/run_text.h"
#include "cli/view/service_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"
#include "cli/view/time_text.h"
#include "cli/view/usage_text.h"
#include "cli/view/worker_table.h"
#include "client/client_queries.h"
#include "client/submit/provenance.h"

#define MOST_ROWS 50
#define MOST_PRUNED 3

struct status_options {
    bool decisions;
    bool revisions;
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "decisions", status_options, decisions,
             "only list every decision of `autoscale`, with its reason"),
    CLI_FLAG(0, "revisions", status_options, revisions,
             "only list each revision's code, commit, interpreter and image"),
    CLI_JSON(status_options),
    CLI_ON(status_options),
    CLI_END,
};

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
    for (size_t i = 0; i < status->usage.advice.len; i++)
        add_text_fact(table, "advice", status->usage.advice.items[i]);
    long port = status->prometheus_port;
    const char *pod = status->coordinator.pod;
    AUTO_FREE char *place = pod ? xasprintf("/metrics on port %ld of the pod %s", port, pod)
                                : xasprintf("http://127.0.0.1:%ld/metrics", port);
    add_text_fact(table, "metrics", port ? place : NULL);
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
    if (status->kind == SPEC_QUEUE)
        run_text_add_item_counts(&cell, status);
    add_fact(table, "items", &cell);
    if (status->kind == SPEC_SERVICE)
        add_service_facts(table, status);
    else
        run_text_add_task_counts(&cell, status);
    add_fact(table, "tasks", &cell);
    time_text_add_duration(&cell, status->elapsed_seconds);
    if (!isnan(status->remaining_seconds)) {
        buf_adds(&cell, ", with about ");
        time_text_add_duration(&cell, ceil(status->remaining_seconds));
        buf_adds(&cell, " left");
    }
    add_fact(table, "time", &cell);
    add_metric_fact(table, &status->metric);
    task_text_add_best(&cell, status);
    add_fact(table, "best", &cell);
    add_text_fact(table, "repeat", status->best.command);
    if (!text_equal(status->profile, SPEC_LOCAL))
        add_text_fact(table, "on", status->profile);
    add_text_fact(table, "folder", status->folder);
    if (status->storage.volume)
        terminal_add(&cell, STYLE_PLAIN, "%s:%s", status->storage.volume, status->storage.path);
    add_fact(table, "storage", &cell);
    provenance_add_facts(table, status->provenance);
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

static void add_section(struct buf *out, const char *title, const struct text_table *table)
{
    if (table->row_count > 0)
        buf_addf(out, "%s:\n", title);
    text_table_render(table, 2, 0, out);
}

static int print_status(struct client *client, const struct run_status *status, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s", status->name);
    terminal_add(&text, STYLE_PLAIN, ": %s, revision %" PRId64 ", ", status->kind_name,
                 status->revision);
    terminal_add(&text, state_style_of_run(status->state), "%s", status->state_name);
    buf_addc(&text, '\n');

    AUTO(text_table_free) struct text_table facts = { 0 };
    AUTO(text_table_free) struct text_table running = { 0 };
    AUTO(text_table_free) struct text_table workers = { 0 };
    AUTO(strlist_free) struct strlist pruned = { 0 };
    if (pruned_trials_describe_latest(client, status, MOST_PRUNED, &pruned, err) < 0)
        return -1;
    add_facts(&facts, status);
    add_usage_facts(&facts, status);
    add_problems(&facts, status, &pruned);
    text_table_render(&facts, 2, 0, &text);
    worker_table_add(&workers, status, MOST_ROWS, true);
    add_section(&text, status->kind == SPEC_SERVICE ? "Replicas" : "Workers", &workers);
    if (status->kind != SPEC_SERVICE)
        task_text_add_running(&running, status, MOST_ROWS);
    add_section(&text, "Running", &running);
    if (run_summary_add_first_failure(client, status, &text, err) < 0)
        return -1;
    run_text_add_next_steps(&text, status);
    terminal_write(stdout, &text);
    return 0;
}

static struct autoscale_decision decision_at(const json_t *decisions, size_t index)
{
    struct autoscale_decision decision;
    json_fields_decode(&autoscale_decision_fields, json_array_get(decisions, index), NULL,
                       &decision);
    return decision;
}

static int fetch_decisions(struct client *client, json_t *decisions, struct error *err)
{
    for (json_int_t after = 0;;) {
        if (client_call(client, "decisions", json_pack("{sI}", "after", after), err) < 0)
            return -1;
        json_t *page = json_object_get(client->answer, "decisions");
        if (json_array_size(page) == 0)
            return 0;
        json_array_extend(decisions, page);
        after = decision_at(page, json_array_size(page) - 1).id;
    }
}

static int print_decisions(struct client *client, bool json, struct error *err)
{
    AUTO_JSON json_t *decisions = json_array();
    AUTO(buf_free) struct buf text = { 0 };
    if (fetch_decisions(client, decisions, err) < 0)
        return -1;
    if (json) {
        terminal_print_json(decisions);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(decisions); i++) {
        struct autoscale_decision decision = decision_at(decisions, i);
        terminal_add(&text, STYLE_DIM, "%s  ", decision.at);
        usage_text_add_decision(&text, &decision);
        buf_addc(&text, '\n');
    }
    terminal_write(stdout, &text);
    if (text.len == 0)
        fprintf(stderr, "`autoscale` has made no decision for %s.\n", client->name);
    return 0;
}

static int fetch_revisions(struct client *client, json_t *revisions, struct error *err)
{
    if (client_call(client, "revision", NULL, err) < 0)
        return -1;
    for (json_int_t id = 1, last = json_get_int(client->answer, "revision"); id <= last; id++) {
        if (client_call(client, "revision", json_pack("{sI}", "revision", id), err) < 0)
            return -1;
        if (!json_object_get(client->answer, "provenance"))
            return error_set(err, ERR_INVALID,
                             "%s was started by an earlier drover, which kept no such record",
                             client->name);
        json_array_append(revisions, client->answer);
    }
    return 0;
}

static int print_revisions(struct client *client, bool json, struct error *err)
{
    AUTO_JSON json_t *revisions = json_array();
    AUTO(buf_free) struct buf text = { 0 };
    if (fetch_revisions(client, revisions, err) < 0)
        return -1;
    if (json) {
        terminal_print_json(revisions);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        const json_t *revision = json_array_get(revisions, i);
        AUTO(text_table_free) struct text_table facts = { 0 };
        terminal_add(&text, STYLE_BOLD, "revision %" PRId64 ", ",
                     json_get_int(revision, "revision"));
        time_text_add_age(&text, json_get_text(revision, "created"));
        buf_addc(&text, '\n');
        provenance_add_facts(&facts, json_object_get(revision, "provenance"));
        text_table_render(&facts, 2, 0, &text);
    }
    terminal_write(stdout, &text);
    return 0;
}

static int status(const struct command_line *line, struct error *err)
{
    const struct status_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0)
        return -1;
    if (options->revisions)
        return print_revisions(client, options->json, err);
    if (options->decisions)
        return print_decisions(client, options->json, err);
    AUTO(run_status_free) struct run_status current = { 0 };
    if (client_get_status(client, &current, err) < 0)
        return -1;
    if (!options->json)
        return print_status(client, &current, err);
    terminal_print_json(current.json);
    return 0;
}

const struct command status_command = {
    .name = "status",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "show how a run is doing, and why it waits",
    .details = "Shows a run's state, why it waits or failed, where its metric is read, its best\n"
               "trial, how it scales, what its workers use (CPU in cores), and each running task\n"
               "with the age of its last checkpoint. For a service it shows the address and the\n"
               "rollout. It changes nothing.\n",
    .options = option_table,
    .options_size = sizeof(struct status_options),
    .run = status,
};
