#include "client/submit/git_status.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "term/run_tool.h"

bool git_is_top(const char *folder)
{
    AUTO_FREE char *marker = xasprintf("%s/.git", folder);
    AUTO_FREE char *head = xasprintf("%s/HEAD", marker);
    return access(marker, F_OK) == 0 && (access(head, F_OK) == 0 || errno != ENOENT);
}

char *git_find_top(const char *folder)
{
    for (size_t len = strlen(folder); len > 0; len--) {
        if (folder[len] != '/' && folder[len] != '\0')
            continue;
        AUTO_FREE char *above = xstrndup(folder, len);
        if (git_is_top(above))
            return STEAL(above);
    }
    return NULL;
}

static void add_ignored(struct git_status *status, const char *path)
{
    size_t len = strlen(path);
    if (!status->ignored)
        status->ignored = json_object();
    json_object_setn_new_nocheck(status->ignored, path, len - (len > 0 && path[len - 1] == '/'),
                                 json_true());
}

void git_status_parse(const struct buf *output, struct git_status *status)
{
    bool is_old_name = false;
    for (size_t at = 0; at < output->len; at += strlen(output->data + at) + 1) {
        /* The record of a renamed file is followed by its old name, which could be any text. */
        const char *record = is_old_name ? "" : output->data + at;
        const char *commit = text_after(record, "# branch.oid ");
        is_old_name = *record == '2';
        if (commit && *commit != '(')
            xstrset(&status->commit, commit);
        else if (text_after(record, "! "))
            add_ignored(status, record + strlen("! "));
        else if (*record && strchr("12u?", *record))
            status->is_dirty = true;
    }
}

static bool redirects_git(const char *variable)
{
    static const char *const names[] = {
        "GIT_DIR=",
        "GIT_WORK_TREE=",
        "GIT_INDEX_FILE=",
        "GIT_COMMON_DIR=",
        "GIT_OBJECT_DIRECTORY=",
        "GIT_GLOB_PATHSPECS=",
        "GIT_ICASE_PATHSPECS=",
        "GIT_CEILING_DIRECTORIES=",
    };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (text_after(variable, names[i]))
            return true;
    return false;
}

/* The ceiling keeps git from answering for a repository further up if this .git is broken. */
static void make_environment(const char *top, struct strlist *environment)
{
    for (char **variable = environ; *variable; variable++)
        if (!redirects_git(*variable))
            strlist_add(environment, *variable);
    strlist_addf(environment, "GIT_CEILING_DIRECTORIES=%.*s", (int)(strrchr(top, '/') - top), top);
}

/* Git may warn before it fails, and may add advice after. */
static void keep_cause(void *context, const char *line)
{
    char **cause = context;
    if (!*cause || text_after(line, "fatal: "))
        xstrset(cause, line);
}

int git_run(const char *top, const char *const *words, struct buf *output, struct error *err)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO_FREE char *cause = NULL;
    const char *const start[] = { "git", "--no-optional-locks", "--literal-pathspecs", "-C", top };
    for (size_t i = 0; i < ARRAY_LEN(start); i++)
        strlist_add(&argv, start[i]);
    for (size_t i = 0; words[i]; i++)
        strlist_add(&argv, words[i]);
    make_environment(top, &environment);
    struct tool git = { &argv, &environment, .output = output, .on_line = keep_cause,
                        .context = &cause };
    int status;
    if (tool_run(&git, &status, err) < 0)
        return err->kind == ERR_NOT_FOUND ? error_set(err, ERR_NOT_FOUND, "git is not installed")
                                          : -1;
    if (status != 0)
        return error_set(err, ERR_SYSTEM, "`git %s` fails with \"%.400s\"", words[0],
                         cause ? cause : "no message");
    return 0;
}

/* This is not limited to a subfolder, because it fails for one inside an ignored folder. */
static bool list_ignored(const char *top, struct git_status *status)
{
    static const char *const words[] = {
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", NULL
    };
    AUTO(buf_free) struct buf output = { 0 };
    struct error failure;
    if (git_run(top, words, &output, &failure) < 0)
        return false;
    for (size_t at = 0; at < output.len; at += strlen(output.data + at) + 1)
        add_ignored(status, output.data + at);
    return true;
}

int git_status_read(const char *top, const char *subfolder, enum git_question question,
                    struct git_status *out, struct error *err)
{
    const char *const changes[] = { "status", "--porcelain=v2", "--branch", "-z",
                                    "--",     subfolder,        NULL };
    const char *const with_ignored[] = { "status",
                                         "--porcelain=v2",
                                         "--branch",
                                         "-z",
                                         "--ignored=matching",
                                         "--untracked-files=normal",
                                         "--",
                                         subfolder,
                                         NULL };
    bool asks_ignored = question == GIT_ASK_CHANGES_AND_IGNORED;
    AUTO(buf_free) struct buf output = { 0 };
    if (git_run(top, asks_ignored ? with_ignored : changes, &output, err) < 0)
        return asks_ignored && list_ignored(top, out) ? 0 : -1;
    git_status_parse(&output, out);
    return 0;
}

void git_status_free(struct git_status *status)
{
    free(status->commit);
    json_decref(status->ignored);
    *status = (struct git_status){ 0 };
}
