#include "client/submit/run_request.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "client/submit/default_goal.h"
#include "client/submit/program_check.h"
#include "client/submit/project_folder.h"
#include "client/submit/provenance.h"
#include "client/submit/redis_ca.h"
#include "client/submit/set_option_precedence.h"
#include "client/submit/snapshot.h"
#include "client/submit/warm_start.h"
#include "coordinator/loaded_revision.h"
#include "platform/platform.h"
#include "platform/profiles.h"
#include "search/constraint/check.h"
#include "search/size_warnings.h"
#include "spec/config/config.h"
#include "spec/inline_spec.h"
#include "wire/secret_mask.h"

static void keep_text(struct run_request *run_request, const struct buf *text)
{
    run_request->submission.text =
        (struct bytes){ arena_strndup(&run_request->arena, buf_str(text), text->len), text->len };
}

static int read_text(struct run_request *run_request, const char *path, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, SPEC_MAX_BYTES, &text, err) < 0) {
        err->kind = ERR_INVALID;
        return -1;
    }
    keep_text(run_request, &text);
    return 0;
}

static int set_folder(struct run_request *run_request, const char *path, struct error *err)
{
    AUTO_FREE char *folder = realpath(path, NULL);
    if (!folder)
        return error_errno(err, errno, "find the folder %s", path);
    run_request->submission.folder = arena_strdup(&run_request->arena, folder);
    return 0;
}

/* A pipe has no folder of its own, and cannot be read again. */
static int read_file(struct run_request *run_request, const char *path, struct error *err)
{
    const char *dot = strrchr(path, '.');
    if (text_equal(dot, ".py") || text_equal(dot, ".sh"))
        return error_set(
            err, ERR_INVALID,
            "%s is a script, not a run's file; to run it as a job: drover run -- %s %s", path,
            text_equal(dot, ".py") ? "python3" : "sh", path);
    struct stat info;
    const char *slash = strrchr(path, '/');
    bool lasting = stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
                   !text_after(path, "/dev/fd/") && !text_equal(path, "/dev/stdin");
    AUTO_FREE char *folder =
        slash && lasting ? xstrndup(path, (size_t)(slash - path) + 1) : xstrdup(".");
    if (read_text(run_request, path, err) < 0 || set_folder(run_request, folder, err) < 0)
        return -1;
    AUTO_FREE char *absolute =
        xasprintf("%s/%s", run_request->submission.folder, slash ? slash + 1 : path);
    run_request->submission.label = path;
    run_request->submission.path = lasting ? arena_strdup(&run_request->arena, absolute) : "";
    return 0;
}

static int read_command(struct run_request *run_request, const struct run_request_options *options,
                        struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (inline_spec_write(options->command, &options->params, &text, err) < 0)
        return -1;
    keep_text(run_request, &text);
    run_request->submission.label = INLINE_LABEL;
    run_request->submission.path = "";
    return set_folder(run_request, ".", err);
}

static void add_text_setting(struct strlist *settings, const char *key, const char *value)
{
    AUTO_JSON json_t *text = json_text(value);
    AUTO_FREE char *quoted = json_format(text);
    strlist_addf(settings, "%s=%s", key, quoted);
}

static void add_settings(struct strlist *settings, const struct run_request_options *options)
{
    strlist_add_all(settings, &options->settings);
    if (options->parallel > 0)
        strlist_addf(settings, "parallel=%" PRId64, options->parallel);
    if (options->trials > 0)
        strlist_addf(settings, "run_cap=%" PRId64, options->trials);
    if (options->method)
        add_text_setting(settings, "method", options->method);
    if (options->maximize && options->minimize) {
        AUTO_JSON json_t *objectives =
            json_pack("[{so ss} {so ss}]", "name", json_text(options->maximize), "goal", "maximize",
                      "name", json_text(options->minimize), "goal", "minimize");
        AUTO_FREE char *text = json_format(objectives);
        strlist_addf(settings, "metrics=%s", text);
    } else if (options->maximize || options->minimize) {
        add_text_setting(settings, "metric.name",
                         options->maximize ? options->maximize : options->minimize);
        strlist_addf(settings, "metric.goal=%s", options->maximize ? "maximize" : "minimize");
    }
}

const char *run_request_file_name(const struct run_request *run_request)
{
    const char *folder = run_request->submission.folder;
    const char *rest =
        text_after(run_request->submission.path, text_equal(folder, "/") ? "" : folder);
    return rest ? text_after(rest, "/") : NULL;
}

/* With `workdir`, only a built image holds the code. */
static int gather_code(struct run_request *run_request, bool reads_all, struct error *err)
{
    struct submission *submission = &run_request->submission;
    if (submission->snapshot)
        return 0;
    run_request->needs_snapshot = spec_needs_snapshot(run_request->spec);
    if (!run_request->needs_snapshot && !(run_request->spec->build.wanted && reads_all))
        return 0;
    return snapshot_list(submission->folder, run_request->spec, &run_request->ignored,
                         &run_request->snapshot, &submission->linked, err);
}

static void warn_of_short_secrets(struct spec *spec)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *value = getenv(spec->secrets.items[i]);
        AUTO(strlist_free) struct strlist masks = { 0 };
        if (!value || !*value)
            continue;
        secret_mask_add(&masks, value);
        if (masks.len == 0)
            spec_warn(spec, "secrets", &spec->warnings,
                      "%s has under %d bytes, so it is not masked if a task prints it; use a "
                      "longer value",
                      spec->secrets.items[i], MASK_MIN_BYTES);
    }
}

/* The earlier run may have gone on since, or be gone, and neither should change this one. */
static int gather_warm_start(struct run_request *run_request, const struct spec *before,
                             struct error *err)
{
    struct spec *spec = run_request->spec;
    if (before && text_equal(before->warm_start, spec->warm_start) &&
        text_equal(before->metric.name, spec->metric.name) &&
        before->metric.maximize == spec->metric.maximize)
        return 0;
    AUTO(buf_free) struct buf trials = { 0 };
    if (spec->warm_start && warm_start_fetch(spec, run_request->run, &trials, err) < 0)
        return -1;
    run_request->submission.warm_start = arena_strdup(&run_request->arena, buf_str(&trials));
    return 0;
}

static int read_config(struct run_request *run_request, struct error *err)
{
    const char *given = run_request->spec->config.path;
    if (!*run_request->submission.folder)
        return spec_refuse(run_request->spec, "config", err,
                           "this run was started from manifests; render and apply it again");
    AUTO_FREE char *path = path_resolve(run_request->submission.folder, given);
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, SPEC_MAX_BYTES, &text, err) < 0)
        return spec_refuse(run_request->spec, "config", err,
                           "%s; name a file of up to %ld MiB by its path from the run's folder",
                           err->message, SPEC_MAX_BYTES / MIB);
    if (strlen(buf_str(&text)) != text.len || !text_is_utf8(buf_str(&text), text.len))
        return spec_refuse(run_request->spec, "config", err, "%s is not UTF-8; save it as that",
                           given);
    run_request->submission.config = arena_strdup(&run_request->arena, buf_str(&text));
    return 0;
}

/* The file is stored with the run, and `config` and `plan` print it. */
static int refuse_secrets_in_config(const struct spec *spec, const char *text, struct error *err)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *name = spec->secrets.items[i];
        const char *value = getenv(name);
        AUTO(strlist_free) struct strlist masks = { 0 };
        secret_mask_add(&masks, value ? value : "");
        size_t count;
        AUTO_FREE struct secret_match *matches =
            secret_mask_find(&masks, text, strlen(text), &count);
        if (matches)
            return spec_refuse(
                spec, "config", err,
                "%s holds the value of the secret %s, and would be stored with the run; "
                "take the value out, and have the script read the variable, as OmegaConf does for "
                "${oc.env:%s}",
                spec->config.path, name, name);
    }
    return 0;
}

/* A run keeps its copy of that file unless its code is read again, or `config` names another. */
static int gather_config(struct run_request *run_request, const struct run_request *kept,
                         struct error *err)
{
    const char *path = run_request->spec->config.path;
    if (!path)
        return 0;
    if (kept && text_equal(path, kept->spec->config.path))
        run_request->submission.config = kept->submission.config;
    else if (read_config(run_request, err) < 0)
        return -1;
    if (refuse_secrets_in_config(run_request->spec, run_request->submission.config, err) < 0)
        return -1;
    return config_load(run_request->spec, run_request->submission.config, err);
}

static int check_constraint(struct spec *spec, struct error *err)
{
    if (!spec->searched.constraint)
        return 0;
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, spec->seed);
    return constraint_check(source, &spec->warnings, err);
}

/* `current` is the revision that this request replaces, or NULL. */
static int parse_and_check(struct run_request *run_request,
                           const struct run_request_options *options,
                           const struct run_request *current, struct error *err)
{
    if (options->maximize && *options->maximize && text_equal(options->maximize, options->minimize))
        return error_set(err, ERR_INVALID,
                         "--maximize and --minimize both name %.200s; leave one out, or name two "
                         "different metrics",
                         options->maximize);
    bool reads_all = !current || options->reread;
    size_t earlier_settings = run_request->submission.settings.len;
    add_settings(&run_request->submission.settings, options);
    run_request->submission.config = NULL;
    if (!reads_all)
        set_option_precedence_note_file(run_request, earlier_settings);
    if (platform_parse_submission(&run_request->submission, &run_request->spec, err) < 0 ||
        default_goal_apply(run_request, current, err) < 0 ||
        check_constraint(run_request->spec, err) < 0 ||
        (current ? project_folder_revise(run_request, current, reads_all, err)
                 : project_folder_choose(run_request, err)) < 0 ||
        gather_config(run_request, reads_all ? NULL : current, err) < 0 ||
        redis_ca_gather(run_request, reads_all ? NULL : current, err) < 0 ||
        gather_code(run_request, reads_all, err) < 0 ||
        provenance_record(run_request, current, options, err) < 0)
        return -1;
    if (reads_all)
        program_check_warn(run_request);
    size_warnings_add(run_request->spec);
    warn_of_short_secrets(run_request->spec);
    return gather_warm_start(run_request, current ? current->spec : NULL, err);
}

int run_request_read(const struct run_request_options *options, struct run_request *run_request,
                     struct error *err)
{
    struct spec_profile profile;
    if (profiles_find(options->profile, &run_request->arena, &profile, err) < 0)
        return -1;
    run_request->provenance = json_object();
    run_request->submission.profile = profile.name;
    run_request->submission.profile_text = profile.text;
    if (options->file && options->params.len > 0)
        return error_set(err, ERR_INVALID,
                         "--param goes with a command after --; with a file, use "
                         "--set parameters.NAME.values=[...]");
    int result = options->file ? read_file(run_request, options->file, err)
                               : read_command(run_request, options, err);
    return result < 0 ? -1 : parse_and_check(run_request, options, NULL, err);
}

/* If this machine does not define the run's profile, the stored one is kept. */
static int reread_profile(struct run_request *run_request, struct error *err)
{
    struct submission *submission = &run_request->submission;
    const char *name =
        submission->profile && *submission->profile ? submission->profile : SPEC_LOCAL;
    AUTO(strlist_free) struct strlist names = { 0 };
    struct spec_profile profile = { 0 };
    if (profiles_list(&names, err) < 0 ||
        (strlist_has(&names, name) && profiles_find(name, &run_request->arena, &profile, err) < 0))
        return -1;
    if (profile.text && *profile.text)
        submission->profile_text = profile.text;
    return 0;
}

int run_request_fetch(struct client *client, struct run_request *run_request, struct error *err)
{
    return run_request_fetch_revision(client, 0, run_request, err);
}

int run_request_fetch_revision(struct client *client, int64_t revision,
                               struct run_request *run_request, struct error *err)
{
    json_t *request = json_pack("{sI}", "revision", (json_int_t)revision);
    if (client_call(client, "revision", request, err) < 0)
        return -1;
    struct bytes stored = client->attachment;
    struct codec codec = { .in = { arena_strndup(&run_request->arena, stored.data, stored.len),
                                   stored.len } };
    submission_code(&codec, &run_request->submission);
    if (codec.failed)
        return error_set(err, ERR_SYSTEM, "the run's file is damaged");
    run_request->run = arena_strdup(&run_request->arena, client->name);
    run_request->revision = json_get_int(client->answer, "revision");
    run_request->provenance = revision_parse_provenance(&run_request->submission);
    run_request->images = json_incref(json_at(client->answer, "provenance.images"));
    return platform_parse_submission(&run_request->submission, &run_request->spec, err);
}

int run_request_revise(const struct run_request_options *options, const struct run_request *current,
                       struct run_request *run_request, struct error *err)
{
    run_request->run = current->run;
    run_request->submission = current->submission;
    run_request->submission.settings = (struct strlist){ 0 };
    strlist_add_all(&run_request->submission.settings, &current->submission.settings);
    default_goal_remove(run_request);
    run_request->submission.linked = (struct strlist){ 0 };
    strlist_add_all(&run_request->submission.linked, &current->submission.linked);
    run_request->provenance = json_deep_copy(current->provenance);
    if (options->reread) {
        run_request->submission.snapshot = 0;
        if (!*run_request->submission.folder)
            return error_set(err, ERR_INVALID,
                             "this run was started from manifests; change it with --set, or "
                             "render and apply it again");
        if (access(run_request->submission.folder, F_OK) < 0)
            return error_set(err, ERR_INVALID,
                             "--update reads %s, which this machine lacks; change the run with "
                             "--set, or update it from where it was started",
                             run_request->submission.folder);
        if (reread_profile(run_request, err) < 0 ||
            (*run_request->submission.path &&
             read_text(run_request, run_request->submission.path, err) < 0))
            return -1;
        set_option_precedence_drop_outdated(run_request, current);
    }
    return parse_and_check(run_request, options, current, err);
}

bool run_request_has_changes(const struct run_request_options *options)
{
    return options->reread || options->settings.len > 0 || options->parallel > 0 ||
           options->trials > 0;
}

static const char *stem_of(struct arena *arena, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    return arena_strndup(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

const char *run_request_file_title(struct run_request *run_request)
{
    return run_request->spec->name ? run_request->spec->name
                                   : stem_of(&run_request->arena, run_request->submission.path);
}

/* Of "python3 train.py", the script says more than its interpreter. */
const char *run_request_title(const struct run_request_options *options,
                              struct run_request *run_request)
{
    if (run_request->spec->name)
        return run_request->spec->name;
    if (options->file)
        return stem_of(&run_request->arena, options->file);
    struct stat info;
    char **words = options->command->items;
    bool has_script = words[1] && stat(words[1], &info) == 0 && S_ISREG(info.st_mode);
    return stem_of(&run_request->arena, words[has_script]);
}

int run_request_upload(struct run_request *run_request, struct client *client, int64_t revision,
                       struct buf *encoded, struct error *err)
{
    if (run_request->needs_snapshot) {
        AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
        struct transfer request = { .upload = true, .folder = { FOLDER_SNAPSHOT, 0, revision } };
        if (client_transfer(client, request, &connection, err) < 0 ||
            transfer_send(&connection, run_request->submission.folder, &run_request->snapshot, NULL,
                          err) < 0 ||
            transfer_commit(&connection, err) < 0)
            return error_wrap(err, "copy the code");
        run_request->submission.snapshot = revision;
    }
    submission_code(&(struct codec){ .out = encoded }, &run_request->submission);
    return 0;
}

void run_request_free(struct run_request *run_request)
{
    submission_free(&run_request->submission);
    spec_free(run_request->spec);
    json_decref(run_request->provenance);
    json_decref(run_request->images);
    strlist_free(&run_request->dropped_settings);
    tree_free(&run_request->snapshot);
    ignored_files_close(&run_request->ignored);
    arena_free(&run_request->arena);
}
