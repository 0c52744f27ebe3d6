#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/view/task_text.h"
#include "cli/view/metric_text.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/service_text.h"
#include "cli/view/run_summary.h"
#include "cli/view/usage_text.h"
#include "cli/view/worker_table.h"
#include "client/client.h"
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

static void add_service_facts(struct text_table *table, const json_t *status)
{
    struct buf cell = { 0 };
    if (!status_is_active(status))
        return;
    service_add_address(&cell, status);
    add_fact(table, "address", &cell);
    add_text_fact(table, "outside", json_text_at(status, "service.external"));
    service_add_readiness(&cell, status);
    add_fact(table, "replicas", &cell);
    service_add_notes(table, status);
}

static void add_usage_facts(struct text_table *table, const json_t *status)
{
    struct buf cell = { 0 };
    usage_add_notes(table, status, SIZE_MAX);
    usage_add_gpus(&cell, status);
    add_fact(table, "GPUs", &cell);
    usage_add_host(&cell, status);
    add_fact(table, "a worker", &cell);
    const json_t *advice = json_at(status, "usage.advice");
    for (size_t i = 0; i < json_array_size(advice); i++)
        add_text_fact(table, "advice", json_string_value(json_array_get(advice, i)));
    long port = json_get_int(status, "prometheus_port");
    const char *pod = json_string_value(json_at(status, "coordinator.pod"));
    AUTO_FREE char *place = pod ? xasprintf("/metrics on port %ld of the pod %s", port, pod)
                                : xasprintf("http://127.0.0.1:%ld/metrics", port);
    add_text_fact(table, "metrics", port ? place : NULL);
}

static void add_metric_fact(struct text_table *table, const json_t *metric)
{
    struct buf cell = { 0 };
    if (json_is_object(metric))
        terminal_add(&cell, STYLE_PLAIN, "%s %s", json_get_text(metric, "goal"),
                     json_get_text(metric, "name"));
    if (json_is_object(json_object_get(metric, "source"))) {
        buf_adds(&cell, ", read from ");
        metric_source_add(&cell, json_object_get(metric, "source"));
    }
    add_fact(table, "goal", &cell);
}

static void add_facts(struct text_table *table, const json_t *status)
{
    struct buf cell = { 0 };
    add_text_fact(table, "because", json_get_text(status, "reason"));
    add_text_fact(table, "waiting", json_get_text(status, "waiting"));
    if (status_is_queue(status))
        describe_item_counts(&cell, status);
    add_fact(table, "items", &cell);
    if (status_is_service(status))
        add_service_facts(table, status);
    else
        describe_counts(&cell, status);
    add_fact(table, "tasks", &cell);
    describe_duration(&cell, json_get_real(status, "elapsed_seconds"));
    if (!isnan(json_get_real(status, "remaining_seconds"))) {
        buf_adds(&cell, ", with about ");
        describe_duration(&cell, ceil(json_get_real(status, "remaining_seconds")));
        buf_adds(&cell, " left");
    }
    add_fact(table, "time", &cell);
    add_metric_fact(table, json_object_get(status, "metric"));
    if (json_is_object(json_object_get(status, "best")))
        describe_best(&cell, status);
    add_fact(table, "best", &cell);
    add_text_fact(table, "repeat", json_get_text(json_object_get(status, "best"), "command"));
    if (!text_equal(json_get_text(status, "profile"), SPEC_LOCAL))
        add_text_fact(table, "on", json_get_text(status, "profile"));
    add_text_fact(table, "folder", json_get_text(status, "folder"));
    if (json_text_at(status, "storage.volume"))
        terminal_add(&cell, STYLE_PLAIN, "%s:%s", json_text_at(status, "storage.volume"),
                     json_text_at(status, "storage.path"));
    add_fact(table, "storage", &cell);
    provenance_add_facts(table, json_object_get(status, "provenance"));
}

static void add_mishaps(struct text_table *table, const json_t *status, const json_t *pruned)
{
    struct buf cell = { 0 };
    for (size_t i = 0; i < json_array_size(pruned); i++) {
        pruned_add(&cell, json_array_get(pruned, i));
        add_fact(table, "pruned", &cell);
    }
    const json_t *failures = json_object_get(status, "failures");
    for (size_t i = 0; i < json_array_size(failures); i++) {
        describe_task_and_items(&cell, status, json_array_get(failures, i));
        terminal_add(&cell, STYLE_PLAIN, ": %s",
                     json_get_text(json_array_get(failures, i), "reason"));
        add_fact(table, "failed", &cell);
    }
    const json_t *disruptions = json_object_get(status, "setbacks");
    for (size_t i = 0; i < json_array_size(disruptions); i++) {
        describe_age(&cell, json_get_text(json_array_get(disruptions, i), "at"));
        terminal_add(&cell, STYLE_PLAIN, ": %s",
                     json_get_text(json_array_get(disruptions, i), "text"));
        add_fact(table, "setback", &cell);
    }
}

static void add_section(struct buf *out, const char *title, const struct text_table *table)
{
    if (table->row_count > 0)
        buf_addf(out, "%s:\n", title);
    text_table_render(table, 2, 0, out);
}

static int print_status(struct client *client, const json_t *status, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    const char *state = json_get_text(status, "state");
    terminal_add(&text, STYLE_BOLD, "%s", json_get_text(status, "name"));
    terminal_add(&text, STYLE_PLAIN, ": %s, revision %" PRId64 ", ", json_get_text(status, "kind"),
                 json_get_int(status, "revision"));
    terminal_add(&text, describe_style(state), "%s", state);
    buf_addc(&text, '\n');

    AUTO(text_table_free) struct text_table facts = { 0 };
    AUTO(text_table_free) struct text_table running = { 0 };
    AUTO(text_table_free) struct text_table workers = { 0 };
    AUTO_JSON json_t *pruned = NULL;
    if (pruned_fetch_latest(client, status, MOST_PRUNED, &pruned, err) < 0)
        return -1;
    add_facts(&facts, status);
    add_usage_facts(&facts, status);
    add_mishaps(&facts, status, pruned);
    text_table_render(&facts, 2, 0, &text);
    workers_add_table(&workers, status, MOST_ROWS, true);
    add_section(&text, status_is_service(status) ? "Replicas" : "Workers", &workers);
    if (!status_is_service(status))
        describe_running(&running, status, MOST_ROWS);
    add_section(&text, "Running", &running);
    if (summary_add_first_failure(client, status, &text, err) < 0)
        return -1;
    describe_remedy(&text, status);
    terminal_write(stdout, &text);
    return 0;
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
        after = json_get_int(json_array_get(page, json_array_size(page) - 1), "id");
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
        terminal_add(&text, STYLE_DIM, "%s  ", json_get_text(json_array_get(decisions, i), "at"));
        usage_add_decision(&text, json_array_get(decisions, i));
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
        describe_age(&text, json_get_text(revision, "created"));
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
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    AUTO_JSON json_t *answer = json_incref(client->answer);
    if (!options->json)
        return print_status(client, json_object_get(answer, "status"), err);
    terminal_print_json(json_object_get(answer, "status"));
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
