#include <inttypes.h>

#include "cli/command.h"
#include "cli/option_groups.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/results_csv.h"
#include "cli/view/results_table.h"
#include "client/results/ranking.h"
#include "term/text_table.h"

/* The footer names only the parameters that stand out. */
#define FOOTER_NAMES 5
#define FOOTER_MIN_SHARE 0.05

struct results_options {
    struct ranking_options ranking;
    bool json;
    bool csv;
    bool importance;
    bool tasks;
    const char *on;
};

static const struct option option_table[] = {
    CLI_RANKING(results_options),
    CLI_JSON(results_options),
    CLI_FLAG(0, "csv", results_options, csv, "print CSV"),
    CLI_FLAG(0, "importance", results_options, importance,
             "show only how much each parameter mattered"),
    CLI_FLAG(0, "tasks", results_options, tasks, "list each repeat, and not each trial's means"),
    CLI_ON(results_options),
    CLI_END,
};

static void print_json_task(void *context, const struct task_row *row)
{
    const char **separator = context;
    AUTO_FREE char *text = json_format(task_row_make_public(row));
    printf("%s%s", *separator, text);
    *separator = ",\n ";
}

static int print_json(struct ranking *ranking, struct error *err)
{
    const char *separator = "[";
    if (ranking_each_task(ranking, print_json_task, (void *)&separator, err) < 0)
        return -1;
    puts(*separator == '[' ? "[]" : "]");
    return 0;
}

static void add_shares(struct buf *out, const struct importance_report *report)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    text_table_start_row(&table);
    text_table_add(&table, STYLE_DIM, "parameter");
    text_table_add(&table, STYLE_DIM, "share");
    for (size_t i = 0; i < report->parameters.len; i++) {
        const struct parameter_share *parameter = &report->parameters.items[i];
        text_table_start_row(&table);
        text_table_add(&table, STYLE_PLAIN, "%s", parameter->name);
        text_table_add(&table, STYLE_PLAIN, "%4.0f%%", 100 * parameter->share);
    }
    text_table_render(&table, 0, 0, out);
    buf_addf(out, "\nTogether they explain %.0f%% of how the %" PRId64 " trials rank.\n",
             100 * report->explained, report->trials);
}

static int print_importance(struct ranking *ranking, bool as_json, struct error *err)
{
    AUTO(importance_report_free) struct importance_report report = { 0 };
    int applies = ranking_measure_importance(ranking, &report, err);
    if (applies < 0)
        return -1;
    if (!applies)
        return error_set(err, ERR_INVALID,
                         "--importance is for a sweep that has a `metric`, which %s is not",
                         ranking->client->name);
    if (as_json) {
        AUTO_JSON json_t *json = json_fields_encode(&importance_report_fields, &report);
        terminal_print_json(json);
        return 0;
    }
    AUTO(buf_free) struct buf text = { 0 };
    const char *reason = report.reason;
    if (reason)
        buf_addf(&text, "There is no telling which parameters mattered: %s.\n", reason);
    else
        add_shares(&text, &report);
    terminal_write(stdout, &text);
    return 0;
}

static void print_footer(const struct importance *importance)
{
    AUTO(importance_report_free) struct importance_report report = importance_measure(importance);
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < MIN(report.parameters.len, FOOTER_NAMES); i++) {
        const struct parameter_share *parameter = &report.parameters.items[i];
        double share = parameter->share;
        if (share < FOOTER_MIN_SHARE)
            break;
        buf_adds(&text, i == 0 ? "\nWhat mattered: " : ", ");
        terminal_add(&text, STYLE_PLAIN, "%s %.0f%%", parameter->name, 100 * share);
    }
    if (text.len > 0)
        buf_addc(&text, '\n');
    terminal_write(stdout, &text);
}

static int print_table(struct ranking *ranking, struct error *err)
{
    AUTO(importance_free) struct importance *importance = ranking_new_importance(ranking);
    if (results_table_print(ranking, importance, err) < 0)
        return -1;
    if (importance)
        print_footer(importance);
    return 0;
}

static int results(const struct command_line *line, struct error *err)
{
    const struct results_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(ranking_free) struct ranking ranking = { 0 };
    if (options->json && options->csv)
        return error_set(err, ERR_INVALID, "give either --json or --csv, not both");
    if (options->importance && options->csv)
        return error_set(err, ERR_INVALID, "--importance has no CSV; use --json");
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0 ||
        ranking_open(client, &options->ranking, &ranking, err) < 0)
        return -1;
    if (options->importance)
        return print_importance(&ranking, options->json, err);
    ranking.by_task = options->tasks && ranking.status.repeats.present;
    bool is_table = !options->json && !options->csv;
    AUTO(buf_free) struct buf note = { 0 };
    if ((options->json && print_json(&ranking, err) < 0) ||
        (options->csv && results_csv_print(&ranking, err) < 0) ||
        (is_table && print_table(&ranking, err) < 0) ||
        mixed_revisions_explain(&ranking.mixed, client, &note, err) < 0)
        return -1;
    if (!ranking.is_custom)
        metric_text_add_candidates(&note, &ranking.status);
    if (is_table && note.len > 0)
        putchar('\n');
    terminal_flush(stdout);
    terminal_write(is_table ? stdout : stderr, &note);
    return 0;
}

const struct command results_command = {
    .name = "results",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "list each task's parameters and value",
    .details = "Lists the tasks that have been created, best first. Each row has the best step,\n"
               "other metrics at that step, and the last values, as far as they fit in the\n"
               "table. A task that failed or diverged shows the best value that it reached, but\n"
               "is not ranked. Once a sweep has enough trials, the table is followed by how much\n"
               "each parameter mattered.\n"
               "\n"
               "With several objectives, the trials on the Pareto front come first and are\n"
               "marked. Trials that miss `require` come after all others, with the reason.\n"
               "\n"
               "--maximize and --minimize rank the tasks by any metric that they reported,\n"
               "without changing the run. This includes tasks that failed only because they\n"
               "never reported the run's own metric.\n"
               "\n"
               "JSON and CSV list the tasks in order, with every metric in full precision. In\n"
               "CSV, a batch's items are a JSON array, and text that a spreadsheet would read as\n"
               "a formula starts with an apostrophe.\n"
               "\n"
               "With `repeats`, a row is a trial, with the means of its repeats and the standard\n"
               "deviation of their scores.\n"
               "\n"
               "If the run has been updated, each row shows its revision. If the results come\n"
               "from different code or commands, a note says what differs.\n",
    .options = option_table,
    .options_size = sizeof(struct results_options),
    .run = results,
};
