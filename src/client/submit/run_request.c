#include "client/submit/run_request.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "client/submit/default_goal.h"
#include "client/submit/overrides.h"
#include "client/submit/program_check.h"
#include "client/submit/provenance.h"
#include "client/submit/run_from.h"
#include "client/submit/snapshot.h"
#include "client/submit/warm_start.h"
#include "coordinator/revision.h"
#include "home/profiles.h"
#include "search/size_warnings.h"
#include "spec/config/config.h"
#include "spec/inline_file.h"
#include "wire/secret_mask.h"

static void keep_text(struct draft *draft, const struct buf *text)
{
    draft->submission.text =
        (struct bytes){ arena_strndup(&draft->arena, buf_str(text), text->len), text->len };
}

static int read_text(struct draft *draft, const char *path, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, SPEC_MAX_BYTES, &text, err) < 0) {
        err->kind = ERR_INVALID;
        return -1;
    }
    keep_text(draft, &text);
    return 0;
}

static int set_folder(struct draft *draft, const char *path, struct error *err)
{
    AUTO_FREE char *folder = realpath(path, NULL);
    if (!folder)
        return error_errno(err, errno, "find the folder %s", path);
    draft->submission.folder = arena_strdup(&draft->arena, folder);
    return 0;
}

/* A pipe has no folder of its own, and cannot be read again. */
static int read_file(struct draft *draft, const char *path, struct error *err)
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
    if (read_text(draft, path, err) < 0 || set_folder(draft, folder, err) < 0)
        return -1;
    AUTO_FREE char *absolute =
        xasprintf("%s/%s", draft->submission.folder, slash ? slash + 1 : path);
    draft->submission.label = path;
    draft->submission.path = lasting ? arena_strdup(&draft->arena, absolute) : "";
    return 0;
}

static int read_command(struct draft *draft, const struct options *options, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (inline_spec_write(&options->words, &options->params, &text, err) < 0)
        return -1;
    keep_text(draft, &text);
    draft->submission.label = INLINE_LABEL;
    draft->submission.path = "";
    return set_folder(draft, ".", err);
}

static void add_text_setting(struct strlist *settings, const char *key, const char *value)
{
    AUTO_JSON json_t *text = json_text(value);
    AUTO_FREE char *quoted = json_format(text);
    strlist_addf(settings, "%s=%s", key, quoted);
}

static void add_settings(struct strlist *settings, const struct options *options)
{
    strlist_add_all(settings, &options->settings);
    if (options->parallel != NOT_GIVEN)
        strlist_addf(settings, "parallel=%" PRId64, options->parallel);
    if (options->trials != NOT_GIVEN)
        strlist_addf(settings, "run_cap=%" PRId64, options->trials);
    if (options->method)
        add_text_setting(settings, "method", options->method);
    if (options->maximize || options->minimize) {
        add_text_setting(settings, "metric.name",
                         options->maximize ? options->maximize : options->minimize);
        strlist_addf(settings, "metric.goal=%s", options->maximize ? "maximize" : "minimize");
    }
}

const char *draft_file_name(const struct draft *draft)
{
    const char *folder = draft->submission.folder;
    const char *rest = text_after(draft->submission.path, text_equal(folder, "/") ? "" : folder);
    return rest ? text_after(rest, "/") : NULL;
}

/* With `workdir`, only a built image holds the code. */
static int gather_code(struct draft *draft, bool reads_all, struct error *err)
{
    struct submission *submission = &draft->submission;
    if (submission->snapshot)
        return 0;
    draft->needs_snapshot = spec_needs_snapshot(draft->spec);
    if (!draft->needs_snapshot && !(draft->spec->build.wanted && reads_all))
        return 0;
    return snapshot_list(submission->folder, draft->spec, &draft->snapshot, &submission->linked,
                         err);
}

static void warn_of_short_secrets(struct spec *spec)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *value = getenv(spec->secrets.items[i]);
        AUTO(strlist_free) struct strlist masks = { 0 };
        if (!value || !*value)
            continue;
        mask_add_secret(&masks, value);
        if (masks.len == 0)
            spec_warn(spec, "secrets", &spec->warnings,
                      "%s has under %d bytes, so it is not masked if a task prints it; use a "
                      "longer value",
                      spec->secrets.items[i], MASK_MIN_BYTES);
    }
}

/* The earlier run may have gone on since, or be gone, and neither should change this one. */
static int gather_warm_start(struct draft *draft, const struct spec *before, struct error *err)
{
    struct spec *spec = draft->spec;
    if (before && text_equal(before->warm_start, spec->warm_start) &&
        text_equal(before->metric.name, spec->metric.name) &&
        before->metric.maximize == spec->metric.maximize)
        return 0;
    AUTO(buf_free) struct buf trials = { 0 };
    if (spec->warm_start && warm_start_fetch(spec, draft->run, &trials, err) < 0)
        return -1;
    draft->submission.warm_start = arena_strdup(&draft->arena, buf_str(&trials));
    return 0;
}

static int read_config(struct draft *draft, struct error *err)
{
    const char *given = draft->spec->config.path;
    if (!*draft->submission.folder)
        return spec_refuse(draft->spec, "config", err,
                           "this run was started from manifests; render and apply it again");
    AUTO_FREE char *path =
        *given == '/' ? xstrdup(given) : xasprintf("%s/%s", draft->submission.folder, given);
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, SPEC_MAX_BYTES, &text, err) < 0)
        return spec_refuse(draft->spec, "config", err,
                           "%s; name a file of up to %ld MiB by its path from the run's folder",
                           err->message, SPEC_MAX_BYTES / MIB);
    if (strlen(buf_str(&text)) != text.len || !text_is_utf8(buf_str(&text), text.len))
        return spec_refuse(draft->spec, "config", err, "%s is not UTF-8; save it as that", given);
    draft->submission.config = arena_strdup(&draft->arena, buf_str(&text));
    return 0;
}

/* The file is stored with the run, and `config` and `plan` print it. */
static int refuse_secrets_in_config(const struct spec *spec, const char *text, struct error *err)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *name = spec->secrets.items[i];
        const char *value = getenv(name);
        AUTO(strlist_free) struct strlist masks = { 0 };
        mask_add_secret(&masks, value ? value : "");
        size_t count;
        AUTO_FREE struct mask_match *matches = mask_find(&masks, text, strlen(text), &count);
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
static int gather_config(struct draft *draft, const struct draft *kept, struct error *err)
{
    const char *path = draft->spec->config.path;
    if (!path)
        return 0;
    if (kept && text_equal(path, kept->spec->config.path))
        draft->submission.config = kept->submission.config;
    else if (read_config(draft, err) < 0)
        return -1;
    if (refuse_secrets_in_config(draft->spec, draft->submission.config, err) < 0)
        return -1;
    return config_load(draft->spec, draft->submission.config, err);
}

/* `current` is the draft that this one revises, or NULL. */
static int finish(struct draft *draft, const struct options *options, const struct draft *current,
                  struct error *err)
{
    bool reads_all = !current || options->update;
    size_t earlier_settings = draft->submission.settings.len;
    add_settings(&draft->submission.settings, options);
    draft->submission.config = NULL;
    if (!reads_all)
        overrides_note_file(draft, earlier_settings);
    if (spec_parse_submission(&draft->submission, &draft->spec, err) < 0 ||
        default_goal_apply(draft, current, err) < 0 ||
        (current ? run_from_revise(draft, current, reads_all, err) : run_from_choose(draft, err)) <
            0 ||
        gather_config(draft, reads_all ? NULL : current, err) < 0 ||
        gather_code(draft, reads_all, err) < 0 ||
        provenance_record(draft, current, options, err) < 0)
        return -1;
    if (reads_all)
        program_check_warn(draft);
    extent_warn(draft->spec);
    warn_of_short_secrets(draft->spec);
    return gather_warm_start(draft, current ? current->spec : NULL, err);
}

int draft_read(const struct options *options, struct draft *draft, struct error *err)
{
    struct spec_profile profile;
    if (profiles_find(options->on, &draft->arena, &profile, err) < 0)
        return -1;
    draft->provenance = json_object();
    draft->submission.profile = profile.name;
    draft->submission.profile_text = profile.text;
    if (options->maximize && options->minimize)
        return error_set(err, ERR_INVALID, "give either --maximize or --minimize, not both");
    if (options->args.len > 0 && options->params.len > 0)
        return error_set(err, ERR_INVALID,
                         "--param goes with a command after --; with a file, use "
                         "--set parameters.NAME.values=[...]");
    int result = options->args.len > 0 ? read_file(draft, options->args.items[0], err)
                                       : read_command(draft, options, err);
    return result < 0 ? -1 : finish(draft, options, NULL, err);
}

/* A machine that does not describe the run's profile leaves it as it was. */
static int reread_profile(struct draft *draft, struct error *err)
{
    struct submission *submission = &draft->submission;
    const char *name =
        submission->profile && *submission->profile ? submission->profile : SPEC_LOCAL;
    AUTO(strlist_free) struct strlist names = { 0 };
    struct spec_profile profile = { 0 };
    if (profiles_list(&names, err) < 0 ||
        (strlist_has(&names, name) && profiles_find(name, &draft->arena, &profile, err) < 0))
        return -1;
    if (profile.text && *profile.text)
        submission->profile_text = profile.text;
    return 0;
}

int draft_recall(struct client *client, struct draft *draft, struct error *err)
{
    return draft_recall_revision(client, 0, draft, err);
}

int draft_recall_revision(struct client *client, int64_t revision, struct draft *draft,
                          struct error *err)
{
    json_t *request = json_pack("{sI}", "revision", (json_int_t)revision);
    if (client_call(client, "revision", request, err) < 0)
        return -1;
    struct bytes stored = client->attachment;
    struct codec codec = { .in = { arena_strndup(&draft->arena, stored.data, stored.len),
                                   stored.len } };
    submission_code(&codec, &draft->submission);
    if (codec.failed)
        return error_set(err, ERR_SYSTEM, "the run's file is damaged");
    draft->run = arena_strdup(&draft->arena, client->name);
    draft->revision = json_get_int(client->answer, "revision");
    draft->provenance = revision_parse_provenance(&draft->submission);
    draft->images = json_incref(json_at(client->answer, "provenance.images"));
    return spec_parse_submission(&draft->submission, &draft->spec, err);
}

int draft_revise(const struct options *options, const struct draft *current, struct draft *draft,
                 struct error *err)
{
    draft->run = current->run;
    draft->submission = current->submission;
    draft->submission.settings = (struct strlist){ 0 };
    strlist_add_all(&draft->submission.settings, &current->submission.settings);
    default_goal_remove(draft);
    draft->submission.linked = (struct strlist){ 0 };
    strlist_add_all(&draft->submission.linked, &current->submission.linked);
    draft->provenance = json_deep_copy(current->provenance);
    if (options->update) {
        draft->submission.snapshot = 0;
        if (!*draft->submission.folder)
            return error_set(err, ERR_INVALID,
                             "this run was started from manifests; change it with --set, or "
                             "render and apply it again");
        if (access(draft->submission.folder, F_OK) < 0)
            return error_set(err, ERR_INVALID,
                             "--update reads %s, which this machine lacks; change the run with "
                             "--set, or update it from where it was started",
                             draft->submission.folder);
        if (reread_profile(draft, err) < 0 ||
            (*draft->submission.path && read_text(draft, draft->submission.path, err) < 0))
            return -1;
        overrides_drop_outdated(draft, current);
    }
    return finish(draft, options, current, err);
}

bool draft_is_wanted(const struct options *options)
{
    return options->update || options->settings.len > 0 || options->parallel != NOT_GIVEN ||
           options->trials != NOT_GIVEN;
}

static const char *stem_of(struct arena *arena, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    return arena_strndup(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

const char *draft_file_title(struct draft *draft)
{
    return draft->spec->name ? draft->spec->name : stem_of(&draft->arena, draft->submission.path);
}

/* Of "python3 train.py", the script says more than its interpreter. */
const char *draft_title(const struct options *options, struct draft *draft)
{
    if (draft->spec->name)
        return draft->spec->name;
    if (options->args.len > 0)
        return stem_of(&draft->arena, options->args.items[0]);
    struct stat info;
    char **words = options->words.items;
    bool has_script = words[1] && stat(words[1], &info) == 0 && S_ISREG(info.st_mode);
    return stem_of(&draft->arena, words[has_script]);
}

int draft_hand_in(struct draft *draft, struct client *client, int64_t revision, struct buf *encoded,
                  struct error *err)
{
    if (draft->needs_snapshot) {
        AUTO(channel_close) struct channel channel = CHANNEL_CLOSED;
        struct transfer request = { .upload = true, .folder = { FOLDER_SNAPSHOT, 0, revision } };
        if (client_transfer(client, request, &channel, err) < 0 ||
            transfer_send(&channel, draft->submission.folder, &draft->snapshot, NULL, err) < 0 ||
            transfer_commit(&channel, err) < 0)
            return error_wrap(err, "copy the code");
        draft->submission.snapshot = revision;
    }
    submission_code(&(struct codec){ .out = encoded }, &draft->submission);
    return 0;
}

void draft_free(struct draft *draft)
{
    submission_free(&draft->submission);
    spec_free(draft->spec);
    json_decref(draft->provenance);
    json_decref(draft->images);
    strlist_free(&draft->dropped_settings);
    tree_free(&draft->snapshot);
    arena_free(&draft->arena);
}
