#include "cli/view/finish_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/task_text.h"
#include "term/terminal.h"
#include "yaml/node.h"

/* With more, it has probably trained, and no few of them are its result. */
#define MAX_METRICS 6

void finish_text_add_winner(struct buf *out, const struct run_status *status)
{
    if (status->finish.task) {
        buf_addf(out, " for task %" PRId64 " (", status->finish.task);
        task_text_add_score(out, status, status->finish.value);
        buf_addc(out, ')');
    } else if (status->metric.present && !text_equal(status->finish.state, "pending") &&
               !text_equal(status->finish.state, "skipped")) {
        buf_adds(out, " with no winner");
    }
}

static void add_metrics(struct buf *out, json_t *metrics)
{
    const char *separator = ": ";
    const char *name;
    json_t *value;
    json_object_foreach (json_object_size(metrics) <= MAX_METRICS ? metrics : NULL, name, value) {
        terminal_add(out, STYLE_PLAIN, "%s%s=", separator, name);
        task_text_add_value(out, value);
        separator = " ";
    }
}

void finish_text_add_state(struct buf *out, const struct run_status *status)
{
    const struct finish_status *finish = &status->finish;
    if (!finish->present)
        return;
    bool has_succeeded = text_equal(finish->state, "succeeded");
    enum style style = text_equal(finish->state, "failed") ? STYLE_RED : STYLE_PLAIN;
    terminal_add(out, has_succeeded ? STYLE_GREEN : style, "%s", finish->state);
    finish_text_add_winner(out, status);
    if (finish->reason && status->reason && strstr(status->reason, finish->reason))
        return;
    if (finish->reason)
        terminal_add(out, STYLE_PLAIN, ": %s", finish->reason);
    else if (has_succeeded)
        add_metrics(out, finish->metrics);
    if (finish->outdated)
        buf_adds(out, "; it runs again once the tasks have ended");
}

static void add_resources(struct buf *out, const struct spec_resources *resources)
{
    const char *separator = ", with ";
    if (resources->gpus >= 0) {
        buf_addf(out, "%s%" PRId64 " GPU%s", separator, resources->gpus,
                 text_plural(resources->gpus));
        separator = ", ";
    }
    if (resources->millicpus) {
        buf_addf(out, "%s%g CPU%s", separator, (double)resources->millicpus / 1000,
                 resources->millicpus == 1000 ? "" : "s");
        separator = ", ";
    }
    if (resources->memory_bytes) {
        buf_adds(out, separator);
        number_add_bytes(out, resources->memory_bytes);
        buf_adds(out, " of memory");
    }
}

static void add_on_one_line(struct buf *out, const char *text)
{
    while (*(text += strspn(text, " \t\n"))) {
        int len = (int)strcspn(text, "\n");
        terminal_add(out, STYLE_PLAIN, " %.*s", len - (text[len - 1] == '\\'), text);
        text += len;
    }
}

void finish_text_add_plan(struct buf *out, const struct spec *spec)
{
    if (!spec->finish.command)
        return;
    const struct node *command = node_find(spec->document, "finish.command");
    buf_adds(out, "Then finish runs once");
    buf_adds(out, spec->metric.name ? ", for the winner" : "");
    add_resources(out, &spec->finish.resources);
    buf_adds(out, ":\n ");
    if (!command)
        buf_adds(out, " its script");
    else if (command->text)
        add_on_one_line(out, command->text);
    for (const struct node *word = command ? command->first : NULL; word; word = word->next)
        terminal_add(out, STYLE_PLAIN, strpbrk(word->text, " \t\n") ? " \"%s\"" : " %s",
                     word->text);
    buf_addc(out, '\n');
}
