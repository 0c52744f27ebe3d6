#include "client/submit/restart_run.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "client/client_queries.h"
#include "client/image_build/image_build.h"
#include "client/steering_request.h"
#include "client/submit/extra_trials_check.h"
#include "client/submit/immutable_keys.h"
#include "client/submit/provenance.h"
#include "client/submit/spec_diff.h"
#include "platform/interpreter_record.h"
#include "spec/workload_traits.h"
#include "term/terminal.h"

static bool sets_parallel(const struct run_request_options *options)
{
    return options->parallel > 0 || strlist_getenv(&options->settings, "parallel");
}

static bool has_same_code(const struct restart_run *update)
{
    return text_equal(update->current->submission.code_digest,
                      update->run_request->submission.code_digest);
}

/* What `drover scale` set outlasts an update, unless the update sets `parallel` itself. */
static void add_scale_reset(struct buf *out, const struct restart_run *update,
                            const struct run_status *status)
{
    int64_t scaled = status->service.replicas;
    int64_t parallel = update->run_request->spec->parallel;
    if (!sets_parallel(update->options) || !run_status_is_active(status) || scaled == parallel ||
        parallel != update->current->spec->parallel)
        return;
    AUTO_FREE char *from = xasprintf("%" PRId64, scaled);
    AUTO_FREE char *to = xasprintf("%" PRId64, parallel);
    spec_diff_add_one(out, "parallel", from, to);
}

/* Returns true if anything changes. */
static bool print_changes(const struct restart_run *update, const struct run_status *status)
{
    const struct submission *from = &update->current->submission;
    const struct submission *to = &update->run_request->submission;
    AUTO(buf_free) struct buf keys = { 0 };
    spec_diff_add(&keys, update->current->spec, update->run_request->spec);
    add_scale_reset(&keys, update, status);
    const struct strlist *secrets = &update->client->handle->changed_secrets;
    for (size_t i = 0; i < secrets->len; i++) {
        terminal_add(&keys, STYLE_PLAIN, "  The secret %s has a new value.", secrets->items[i]);
        buf_addc(&keys, '\n');
    }
    if (!update->run_request->spec->capabilities.remote_filesystem &&
        !text_equal(from->folder, to->folder))
        spec_diff_add_one(&keys, "its folder", from->folder, to->folder);
    if (update->run_request->spec->build.wanted && !text_equal(from->image, to->image))
        buf_adds(&keys, "  The built image changed.\n");
    interpreter_differs(json_object_get(update->current->provenance, "interpreter"),
                        json_object_get(update->run_request->provenance, "interpreter"),
                        spec_diff_add_one, &keys);
    bool changed = keys.len > 0 || !has_same_code(update);

    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s", update->client->name);
    if (changed)
        buf_addf(&text, ": updating to revision %" PRId64 "\n%s", update->current->revision + 1,
                 buf_str(&keys));
    else
        buf_addf(&text, ": nothing changed%s.\n",
                 run_status_is_active(status) ? "" : ", so it is resumed as it was");
    if (!*to->code_digest && !update->run_request->spec->capabilities.remote_filesystem)
        buf_adds(&text, "  The code is not compared, since `isolate` is off.\n");
    else if (*to->code_digest && changed)
        buf_addf(&text, "  The code %s.\n", has_same_code(update) ? "is the same" : "changed");
    terminal_write(stderr, &text);
    return changed;
}

static int upload_revision(const struct restart_run *update, struct buf *submission,
                           struct error *err)
{
    struct run_request *run_request = update->run_request;
    immutable_keys_warn(update->current->spec, run_request->spec);
    terminal_warn_all(&run_request->spec->warnings);

    /* Ignored files are not compared, so only a service or an active run keeps its copy of them. */
    if ((workload_of(run_request->spec->kind)->has_rolling_updates ||
         run_status_is_active(&update->status)) &&
        *run_request->submission.code_digest && has_same_code(update)) {
        run_request->submission.snapshot = update->current->submission.snapshot;
        run_request->needs_snapshot = false;
    }
    return run_request_upload(run_request, update->client, update->current->revision + 1,
                              submission, err);
}

/* A value may be long or private, so only keys are shown. */
static void print_dropped_settings(const struct run_request *run_request)
{
    AUTO(strlist_free) struct strlist told = { 0 };
    for (size_t i = 0; i < run_request->dropped_settings.len; i++) {
        const char *setting = run_request->dropped_settings.items[i];
        AUTO_FREE char *key = xstrndup(setting, strcspn(setting, "="));
        if (!strlist_has(&told, key))
            terminal_print_notice(STYLE_PLAIN, "",
                                  "The file has changed %s, so its earlier --set is dropped.", key);
        strlist_add(&told, key);
    }
}

/* A run keeps its image unless its code is read again, or it is told to build another. */
static int renew_image(const struct restart_run *update, struct error *err)
{
    bool is_due = update->cause == UPDATE_RERUN || update->options->reread ||
                  image_build_differs(update->current->spec, update->run_request->spec);
    return is_due ? image_build_if_wanted(update->run_request, err) : 0;
}

/* A coordinator that has one of these features has a field for it in every status. */
static const char *find_lacked_feature(const struct spec *spec, const json_t *status)
{
    const json_t *service = json_object_get(status, "service");
    if (spec->finish.command && !json_object_get(status, "finish"))
        return "finish";
    if (spec_may_sleep(spec) && json_is_object(service) && !json_object_get(service, "sleep"))
        return "autoscale.min: 0";
    return NULL;
}

int restart_run_check(struct restart_run *update, struct error *err)
{
    struct client *client = update->client;
    if (renew_image(update, err) < 0 || client_get_status(client, &update->status, err) < 0)
        return -1;
    const struct spec *spec = update->run_request->spec;
    const char *lacked = find_lacked_feature(spec, update->status.json);
    if (lacked)
        return error_set(
            err, ERR_INVALID, "%s keeps the earlier drover that started it, which has no `%s`; %s",
            client->name, lacked,
            spec->capabilities.remote_filesystem ? "remove that key, or start a new run"
                                                 : "`drover stop` it first");
    if (update->options->trials == 0 || update->cause == UPDATE_RETRY)
        return 0;
    return extra_trials_check(client, &update->status, update->run_request->spec, err);
}

int restart_run_upload(struct restart_run *update, struct error *err)
{
    struct client *client = update->client;
    const struct run_status *status = &update->status;
    if (client->handle->ops->refresh(client->handle, update->run_request->spec, err) < 0)
        return -1;

    bool retries = update->cause == UPDATE_RETRY;
    bool may_change = update->cause == UPDATE_RERUN || run_request_has_changes(update->options) ||
                      client->handle->changed_secrets.len > 0;
    bool serving = workload_of(status->kind)->has_rolling_updates && run_status_is_active(status);
    print_dropped_settings(update->run_request);
    if (!may_change || !workload_of(status->kind)->has_rolling_updates)
        provenance_print_interpreter_change(update->current, update->run_request, client->name);
    bool changed = may_change && (!workload_of(status->kind)->has_rolling_updates ||
                                  print_changes(update, status));
    update->is_needless = serving && may_change && !changed && !retries;
    update->is_rollout = update->cause == UPDATE_RERUN || (serving && (may_change || retries));
    return changed ? upload_revision(update, &update->submission, err) : 0;
}

int restart_run_start(struct restart_run *update, struct error *err)
{
    struct client *client = update->client;
    if (update->is_needless)
        return 0;
    json_t *request = json_pack(
        "{sb sb sb sb}", "retry", update->cause == UPDATE_RETRY, "fall_back",
        update->cause == UPDATE_RESUME && !run_request_has_changes(update->options), "unscale",
        sets_parallel(update->options), "replace", client->handle->changed_secrets.len > 0);
    json_object_update_new(request, steering_request_new(client));
    json_object_set_new(request, "base_revision", json_integer(update->current->revision));
    return client_call_to_start(client, "resume", request, &update->submission, err);
}

void restart_run_free(struct restart_run *update)
{
    run_status_free(&update->status);
    buf_free(&update->submission);
}
