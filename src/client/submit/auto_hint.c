#include "client/submit/auto_hint.h"

#include <math.h>

#include "base/span.h"
#include "base/text.h"
#include "client/stored_status.h"
#include "stopping/replay.h"

#define MIN_TRIALS_AFTER_A_RUN 6
#define MIN_TRIALS 20
#define MIN_EPOCHS 10
#define MAX_EARLIER_RUNS 3

/* Returns the newest run of this title and folder whose number is below `before`, or NULL. */
static const struct named_run *find_newest(const struct run_names *names, const char *title,
                                           const char *folder, int64_t before)
{
    const struct named_run *newest = NULL;
    for (const struct named_run *run = names->runs; run < names->runs + names->len; run++)
        if (text_equal(run->origin.title, title) && text_equal(run->origin.folder, folder) &&
            run->number < before && (!newest || run->number > newest->number))
            newest = run;
    return newest;
}

/* Returns NaN if the run was not replayed, or had another metric. */
static double read_saving(const struct spec *spec, const char *name)
{
    AUTO(run_handle_free) struct run_handle *handle = NULL;
    AUTO(run_status_free) struct run_status status = { 0 };
    struct error ignored;
    if (run_handle_find(name, NULL, &handle, &ignored) < 0 ||
        stored_status_read(handle, &status, &ignored) < 0 ||
        !text_equal(status.metric.name, spec->metric.name) ||
        run_status_maximizes(&status) != spec->metric.maximize)
        return NAN;
    return status.usage.auto_saving;
}

/* Returns false if no earlier run can tell. Only a plan that asks a cluster anyway reads a run
 * there. */
static bool ask_earlier_runs(const struct run_request *run_request, const char *title, char **hint)
{
    const struct spec *spec = run_request->spec;
    AUTO_FREE char *slug = home_slug(title);
    AUTO(run_names_free) struct run_names names = { 0 };
    struct error ignored;
    if (run_names_read_home(slug, &names, &ignored) < 0)
        return false;
    const struct named_run *run = NULL;
    for (int i = 0; i < MAX_EARLIER_RUNS; i++) {
        run = find_newest(&names, slug, run_request->submission.folder,
                          run ? run->number : INT64_MAX);
        if (!run)
            return false;
        bool is_in_reach = !run->is_remote || spec->capabilities.remote_filesystem;
        double saving = is_in_reach ? read_saving(spec, run->name) : NAN;
        if (saving >= REPLAY_WORTHWHILE_SAVING)
            *hint = xasprintf("In %s, `early_terminate: auto` would have saved about %.0f%% of the "
                              "trials' time and still finished the best one.",
                              run->name, saving * 100);
        if (!isnan(saving))
            return true;
    }
    return false;
}

/* Returns the first number that follows the word "epochs", as in --epochs 90 or epochs: 90, or 0.
 */
static double find_epochs_in_text(const char *text)
{
    for (const char *at = text; at && (at = strcasestr(at, "epochs")); at++) {
        const char *number = at + strlen("epochs");
        number += strspn(number, " =:\"'");
        bool is_warm_up = at - text >= 3 && strncasecmp(at - 3, "up", 2) == 0;
        if (is_digit(*number) && !is_warm_up)
            return strtod(number, NULL);
    }
    return 0;
}

static double find_epochs_in_command(const struct node *command)
{
    AUTO(buf_free) struct buf words = { 0 };
    for (const struct node *word = command ? command->first : NULL; word; word = word->next)
        buf_addf(&words, "%s ", word->text ? word->text : "");
    return find_epochs_in_text(command && command->text ? command->text : buf_str(&words));
}

/* Returns the most epochs that the file shows a trial to have, or 0. */
static double find_epochs(const struct spec *spec)
{
    for (size_t i = 0; i < spec->space.len; i++) {
        const struct domain *domain = &spec->space.parameters[i]->domain;
        double most = fmax((double)domain->int_max, domain->max);
        for (size_t j = 0; j < json_array_size(domain->values); j++)
            most = fmax(most, json_number_value(json_array_get(domain->values, j)));
        AUTO_FREE char *setting = xasprintf("%s=%.0f", spec->space.parameters[i]->name, most);
        if (find_epochs_in_text(setting) > 0)
            return most;
    }
    double epochs = find_epochs_in_command(node_find(spec->document, "command"));
    return epochs > 0 ? epochs
                      : find_epochs_in_text(spec->script ? spec->script : spec->config.text);
}

char *auto_hint_make(const struct run_request *run_request, const char *title, int64_t tasks)
{
    const struct spec *spec = run_request->spec;
    char *hint = NULL;
    if (!replay_applies_to(spec) || tasks < MIN_TRIALS_AFTER_A_RUN ||
        ask_earlier_runs(run_request, title, &hint) || tasks < MIN_TRIALS)
        return hint;
    double epochs = find_epochs(spec);
    if (epochs > 0 ? epochs < MIN_EPOCHS : !spec->metric.step && spec->resources.gpus <= 0)
        return NULL;
    return xasprintf("Every trial runs to its end. If they report %s as they train, "
                     "`early_terminate: auto` stops those that fall behind.",
                     spec->metric.name);
}
