#include "client/submit/default_goal.h"

#include "base/text.h"
#include "platform/platform.h"
#include "spec/sweep/goal_guess.h"
#include "yaml/node.h"

/* This text is stored with runs. Its YAML comment distinguishes it from a user's setting. */
#define SETTING "metric.goal=\"maximize\" # by its name"

void default_goal_remove(struct run_request *run_request)
{
    struct strlist *settings = &run_request->submission.settings;
    struct strlist kept = { 0 };
    for (size_t i = 0; i < settings->len; i++)
        if (!text_equal(settings->items[i], SETTING))
            strlist_add(&kept, settings->items[i]);
    strlist_free(settings);
    *settings = kept;
}

static bool states_goal(const struct run_request *run_request)
{
    return node_find(run_request->spec->document, "metric.goal") &&
           !strlist_has(&run_request->submission.settings, SETTING);
}

int default_goal_apply(struct run_request *run_request, const struct run_request *current,
                       struct error *err)
{
    const struct spec_metric *metric = &run_request->spec->metric;
    if (!metric->name || states_goal(run_request) ||
        node_find(run_request->spec->document, "metrics"))
        return 0;
    bool is_decided =
        current && !states_goal(current) && text_equal(current->spec->metric.name, metric->name);
    bool maximize =
        is_decided ? current->spec->metric.maximize : goal_guess_maximizes(metric->name);
    if (metric->has_target && !(is_decided && current->spec->metric.has_target))
        return spec_refuse(run_request->spec, "metric.target", err,
                           "needs a goal, to tell on which side of it to stop; add one, as with "
                           "--set metric.goal=%s",
                           maximize ? "maximize" : "minimize");
    if (!maximize)
        return 0;
    strlist_add(&run_request->submission.settings, SETTING);
    spec_free(STEAL(run_request->spec));
    return platform_parse_submission(&run_request->submission, &run_request->spec, err);
}
