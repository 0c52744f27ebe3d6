#include "client/submit/ignored_files.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "client/submit/git_excludes.h"

#define MAX_RULES_BYTES MIB

enum scope_kind {
    SCOPE_GIT,     /* the top of a working tree, with git's answer */
    SCOPE_RULES,   /* a folder for which git has no answer */
    SCOPE_IGNORED, /* an ignored folder */
};

struct ignore_scope {
    char *base; /* the folder's absolute path, with a slash */
    enum scope_kind kind;
    struct git_status status;
};

static void enter_scope(struct ignored_files *ignored, const char *folder, enum scope_kind kind,
                        struct git_status status)
{
    PUSH(ignored->scopes, ignored->depth,
         ((struct ignore_scope){ xasprintf("%s/", folder), kind, status }));
}

static void leave_scope(struct ignored_files *ignored)
{
    struct ignore_scope *scope = &ignored->scopes[--ignored->depth];
    free(scope->base);
    git_status_free(&scope->status);
}

static void do_without_git(struct ignored_files *ignored, const char *top, const char *cause)
{
    struct error doubt;
    const char *remedy = strstr(cause, "not installed") ? "install git"
                         : strstr(cause, "dubious ownership")
                             ? "if you trust that repository, add it to git's `safe.directory`"
                             : "make `git status` work there";
    if (git_excludes_add(&ignored->git_rules, top, &doubt) < 0 && !ignored->doubt)
        ignored->doubt = xasprintf("only git can tell which files of %s must not be sent, since "
                                   "%s, but %s; %s",
                                   top, doubt.message, cause, remedy);
    strlist_addf(
        &ignored->warnings,
        "in %s, %s, so a file that its rules ignore stays behind even if it is tracked; %s", top,
        cause, remedy);
}

static void enter_repository(struct ignored_files *ignored, const char *top, const char *subfolder)
{
    struct git_status status = { 0 };
    struct error err;
    bool has_answer =
        git_status_read(top, subfolder, GIT_ASK_CHANGES_AND_IGNORED, &status, &err) == 0;
    if (!has_answer)
        do_without_git(ignored, top, err.message);
    enter_scope(ignored, top, has_answer ? SCOPE_GIT : SCOPE_RULES, status);
}

/* Rules that are passed over in silence would send what was meant to stay. */
static int read_drover_rules(struct gitignore *rules, const char *base, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s.droverignore", base);
    AUTO(buf_free) struct buf text = { 0 };
    if (access(path, F_OK) < 0)
        return 0;
    if (fs_read(path, MAX_RULES_BYTES, &text, err) < 0)
        return error_set(err, ERR_INVALID, "%s; make it a text file that you can read",
                         err->message);
    if (strlen(buf_str(&text)) != text.len || !text_is_utf8(buf_str(&text), text.len))
        return error_set(err, ERR_INVALID, "%s is not UTF-8; save it as that", path);
    gitignore_add(rules, base, buf_str(&text));
    return 0;
}

static void read_rules(struct ignored_files *ignored, const char *folder)
{
    AUTO_FREE char *base = xasprintf("%s/", folder);
    AUTO_FREE char *path = xasprintf("%s.gitignore", base);
    AUTO(buf_free) struct buf text = { 0 };
    struct error absent;
    if (fs_read(path, MAX_RULES_BYTES, &text, &absent) == 0)
        gitignore_add(&ignored->git_rules, base, buf_str(&text));
    if (!ignored->has_failed)
        ignored->has_failed =
            read_drover_rules(&ignored->drover_rules, base, &ignored->failure) < 0;
}

/* True if git lists the path, or a folder above it. */
static bool git_ignores(const struct ignore_scope *scope, const char *path)
{
    const char *inside = text_after(path, scope->base);
    for (size_t len = 1; inside && len <= strlen(inside); len++)
        if ((inside[len] == '/' || inside[len] == '\0') &&
            json_object_getn(scope->status.ignored, inside, len))
            return true;
    return false;
}

bool ignored_files_is_outside_repository(const struct ignored_files *ignored)
{
    return ignored->depth > 0 && git_ignores(&ignored->scopes[0], ignored->folder);
}

void ignored_files_open(struct ignored_files *ignored, const char *folder)
{
    ignored_files_close(ignored);
    ignored->folder = folder;
    ignored->found = json_object();
    AUTO_FREE char *top = git_find_top(folder);
    if (top)
        enter_repository(ignored, top, text_after(folder + strlen(top), "/"));
    if (!top || ignored_files_is_outside_repository(ignored)) {
        xstrset(&top, folder);
        enter_scope(ignored, folder, SCOPE_RULES, (struct git_status){ 0 });
    }
    for (size_t len = strlen(top); len <= strlen(folder); len++) {
        AUTO_FREE char *above = xstrndup(folder, len);
        if (folder[len] == '/' || folder[len] == '\0')
            read_rules(ignored, above);
    }
}

/* Git looks into a folder whose .git leads nowhere, as in a copy of a submodule, or in which it
 * tracks files. Its answer then holds for that folder too. */
static bool git_ignores_below(const struct ignore_scope *scope, const char *folder)
{
    const char *path;
    json_t *unused;
    json_object_foreach (scope->status.ignored, path, unused)
        if (path_is_below(path, text_after(folder, scope->base)))
            return true;
    return false;
}

static void enter_folder(struct ignored_files *ignored, const char *path, bool is_brought_back)
{
    if (git_is_top(path) &&
        (is_brought_back || !git_ignores_below(&ignored->scopes[ignored->depth - 1], path)))
        enter_repository(ignored, path, NULL);
    else if (is_brought_back)
        enter_scope(ignored, path, SCOPE_RULES, (struct git_status){ 0 });
    read_rules(ignored, path);
}

bool ignored_files_match(struct ignored_files *ignored, const struct tree_entry *entry)
{
    AUTO_FREE char *path = xasprintf("%s/%s", ignored->folder, entry->path);
    while (!text_after(path, ignored->scopes[ignored->depth - 1].base))
        leave_scope(ignored);
    const struct ignore_scope *scope = &ignored->scopes[ignored->depth - 1];
    if (scope->kind == SCOPE_IGNORED)
        return true;

    bool is_folder = entry->kind == TREE_FOLDER;
    bool by_git =
        scope->kind == SCOPE_GIT
            ? json_object_get(scope->status.ignored, text_after(path, scope->base)) != NULL
            : gitignore_matches(&ignored->git_rules, path, is_folder, false);
    bool is_ignored = gitignore_matches(&ignored->drover_rules, path, is_folder, by_git);
    if (is_ignored)
        json_object_set_new_nocheck(ignored->found, entry->path, json_true());
    if (is_folder && is_ignored)
        enter_scope(ignored, path, SCOPE_IGNORED, (struct git_status){ 0 });
    else if (is_folder)
        enter_folder(ignored, path, by_git);
    return is_ignored;
}

int ignored_files_check(const struct ignored_files *ignored, struct error *err)
{
    if (ignored->has_failed)
        *err = ignored->failure;
    return ignored->has_failed ? -1 : 0;
}

const struct git_status *ignored_files_git_status(const struct ignored_files *ignored)
{
    const struct ignore_scope *scope = ignored->depth > 0 ? &ignored->scopes[0] : NULL;
    return scope && scope->kind == SCOPE_GIT &&
                   text_equal(text_after(scope->base, ignored->folder), "/")
               ? &scope->status
               : NULL;
}

void ignored_files_close(struct ignored_files *ignored)
{
    while (ignored->depth > 0)
        leave_scope(ignored);
    free(ignored->scopes);
    gitignore_free(&ignored->drover_rules);
    gitignore_free(&ignored->git_rules);
    strlist_free(&ignored->warnings);
    free(ignored->doubt);
    json_decref(ignored->found);
    *ignored = (struct ignored_files){ 0 };
}
