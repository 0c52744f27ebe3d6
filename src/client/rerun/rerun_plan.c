#include "client/rerun/rerun_plan.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "client/client_queries.h"
#include "client/steering_request.h"
#include "platform/interpreter_record.h"
#include "platform/platform.h"
#include "spec/launch/library_defaults.h"
#include "spec/workload_traits.h"
#include "wire/private_copy_plan.h"

static int fetch(struct client *client, int64_t task, struct rerun_plan *plan, struct error *err)
{
    if (client_get_task(client, task, &plan->task, err) < 0)
        return -1;
    if (client_call(client, "launch", json_pack("{sI}", "task", (json_int_t)task), err) < 0)
        return steering_request_explain_failure(
            client, "tell how a task was started",
            "`drover pull --code` and `drover results` give its code and its values", err);
    plan->answer = json_incref(client->answer);
    json_fields_decode(&launch_reply_fields, plan->answer, NULL, &plan->launch);
    if (!plan->launch.run || !plan->launch.run_id || !plan->launch.params)
        return error_set(err, ERR_SYSTEM, "a bad answer arrived about task %" PRId64, task);
    return run_request_fetch_revision(client, plan->launch.revision, &plan->revision, err);
}

static int choose_prepared(const struct client *client, struct rerun_plan *plan, struct error *err)
{
    const struct launch_reply *launch = &plan->launch;
    bool has_prepare = plan->revision.spec->has_prepare;
    if (plan->task.task == PREPARE_TASK)
        return has_prepare ? 0
                           : error_set(err, ERR_INVALID,
                                       "task 0 of %s only lists the items, and has no command",
                                       client->name);
    if (has_prepare && !launch->prepared)
        return error_set(err, ERR_CONFLICT,
                         "`prepare` of %s has yet to succeed, and the task needs what it leaves; "
                         "see `drover status %s`",
                         client->name, client->name);
    if (has_prepare && launch->prepared_revision > launch->revision)
        strlist_addf(&plan->notes,
                     "`prepare` has run again since, so the task gets what it left in revision "
                     "%" PRId64 ".",
                     launch->prepared_revision);
    inputs_add(&plan->inputs, INPUT_PREPARED_DIR,
               (struct folder_id){ FOLDER_OUTPUT, PREPARE_TASK, launch->prepared });
    return 0;
}

static int choose_checkpoint(const struct client *client, bool is_wanted, struct rerun_plan *plan,
                             struct error *err)
{
    const struct launch_reply *launch = &plan->launch;
    if (launch->checkpoint_is_gone)
        return error_set(err, ERR_NOT_FOUND,
                         "task %" PRId64 " of %s started from the checkpoint of the item before "
                         "it, which a chain keeps only until the next item has succeeded",
                         plan->task.task, client->name);
    if (is_wanted && !launch->checkpoint)
        return error_set(err, ERR_NOT_FOUND,
                         "task %" PRId64 " of %s has no checkpoint; leave out --checkpoint",
                         plan->task.task, client->name);
    if (is_wanted || launch->checkpoint_task != plan->task.task)
        inputs_add(
            &plan->inputs, INPUT_CHECKPOINT_DIR,
            (struct folder_id){ FOLDER_CHECKPOINT, launch->checkpoint_task, launch->checkpoint });
    return 0;
}

/* A run on a cluster may have been started on another machine, where its folder's path meant
 * something else. The current folder then stands for it. */
static int choose_folder(const struct client *client, struct rerun_plan *plan, struct error *err)
{
    const char *recorded = plan->revision.submission.folder;
    bool is_here =
        !plan->was_remote || (!client->handle->is_foreign && access(recorded, X_OK) == 0);
    plan->folder = is_here ? xstrdup(recorded) : getcwd(NULL, 0);
    return plan->folder ? 0 : error_errno(err, errno, "find the current folder");
}

static void choose_code(struct rerun_plan *plan)
{
    const struct spec *spec = plan->revision.spec;
    const struct submission *submission = &plan->revision.submission;
    plan->snapshot = spec_needs_snapshot(spec) ? submission->snapshot : 0;
    if (!plan->snapshot) {
        strlist_addf(
            &plan->notes,
            "Its code is not stored, since it ran %s. This runs a copy of %s as it is now.",
            spec_image_workdir(spec) ? "in `workdir`" : "in place", plan->folder);
        return;
    }
    const char *changed = private_copy_plan_find_change(plan->folder, &submission->linked);
    if (changed)
        strlist_addf(&plan->notes, "%s was too large to store, and has changed since.", changed);
}

static void note_volumes(struct rerun_plan *plan)
{
    const struct spec *spec = plan->revision.spec;
    for (size_t i = 0; i < spec->volume_count; i++) {
        const struct spec_volume *volume = &spec->volumes[i];
        strlist_addf(&plan->notes, "The volume %s is not mounted, so ${volume.%s} is %s here.",
                     volume->name, volume->name, volume->local ? volume->local : volume->mount);
    }
}

/* The spec was parsed for the run's own platform, which may allow what this one does not. */
static void fit_to_this_machine(struct rerun_plan *plan)
{
    struct spec *spec = plan->revision.spec;
    if (spec->capabilities.containers) {
        strlist_addf(&plan->notes,
                     "It ran in a container. Here it has this shell's programs and packages, not "
                     "those of its image%s.",
                     spec->cluster.install ? ", and `install` does not run" : "");
        note_volumes(plan);
    }
    if (spec->nodes > 1 && plan->task.task != PREPARE_TASK)
        strlist_addf(&plan->notes, "It ran on %" PRId64 " nodes, and here it is the only one.",
                     spec->nodes);
    spec->nodes = MIN(spec->nodes, 1);
    spec->capabilities = platform_find(SPEC_LOCAL)->capabilities;
    spec->build.wanted = false;
}

/* The revision has decided the threads, and Redis's password is for the coordinator. */
static bool is_withheld(const struct rerun_plan *plan, const char *entry)
{
    const struct spec *spec = plan->revision.spec;
    const char *password = spec->items.redis.password;
    if (password && !strlist_has(&spec->secrets, password) &&
        strcspn(entry, "=") == strlen(password) && text_after(entry, password))
        return true;
    return plan->launch.threads && library_keeps_inherited(spec, entry);
}

static void choose_environment(struct rerun_plan *plan)
{
    for (char **entry = environ; *entry; entry++)
        if (!is_withheld(plan, *entry))
            strlist_add(&plan->environment, *entry);
    const json_t *interpreter = json_object_get(plan->revision.provenance, "interpreter");
    struct error gone;
    if (plan->was_remote)
        return;
    if (interpreter_check(interpreter, "", &gone) == 0)
        interpreter_restore(interpreter, plan->revision.spec, &plan->environment);
    else
        strlist_add(&plan->notes, "The interpreter or the environment that it ran with is gone, so "
                                  "it has this shell's.");
}

int rerun_plan_make(struct client *client, int64_t task, bool from_checkpoint,
                    struct rerun_plan *plan, struct error *err)
{
    if (task == FINISH_TASK)
        return error_set(err, ERR_INVALID,
                         "`finish` runs only in its run; if it has failed, `drover retry %s "
                         "--update` runs it again with your edits",
                         client->name);
    if (fetch(client, task, plan, err) < 0)
        return -1;
    if (!workload_of(plan->revision.spec->kind)->runs_to_completion)
        return error_set(err, ERR_INVALID,
                         "%s is a service; `drover run` with its file starts one on this machine",
                         client->name);
    plan->was_remote = plan->revision.spec->capabilities.remote_filesystem;
    if (choose_prepared(client, plan, err) < 0 ||
        choose_checkpoint(client, from_checkpoint, plan, err) < 0 ||
        choose_folder(client, plan, err) < 0)
        return -1;
    choose_code(plan);
    fit_to_this_machine(plan);
    choose_environment(plan);
    return 0;
}

void rerun_plan_free(struct rerun_plan *plan)
{
    task_row_free(&plan->task);
    json_decref(plan->answer);
    run_request_free(&plan->revision);
    free(plan->folder);
    strlist_free(&plan->environment);
    strlist_free(&plan->notes);
}
