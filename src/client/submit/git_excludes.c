#include "client/submit/git_excludes.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_FILE_BYTES MIB

/* A missing file is empty. */
static int read_in(const char *folder, const char *name, struct buf *out, struct error *err)
{
    AUTO_FREE char *path = path_resolve(folder, name);
    return fs_read(path, MAX_FILE_BYTES, out, err) < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

/* Returns the path that the file has after `prefix`, or NULL if it is no such file. */
static char *follow(const char *folder, const char *name, const char *prefix)
{
    AUTO(buf_free) struct buf text = { 0 };
    struct error is_folder;
    if (read_in(folder, name, &text, &is_folder) < 0 || text.len == 0)
        return NULL;
    buf_set_len(&text, strcspn(text.data, "\r\n"));
    const char *target = text_after(text.data, prefix);
    return target ? path_resolve(folder, target) : NULL;
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static int check_config(const char *folder, const char *name, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (read_in(folder, name, &text, err) < 0)
        return -1;
    AUTO_FREE char *path = path_resolve(folder, name);
    if (strcasestr(buf_str(&text), "excludesfile") || strcasestr(buf_str(&text), "[include"))
        return error_set(err, ERR_INVALID, "%s may name a file of ignore rules", path);
    return 0;
}

static int check_variables(struct error *err)
{
    for (char **entry = environ; *entry; entry++)
        if (text_after(*entry, "GIT_CONFIG_") &&
            (strcasestr(*entry, "excludesfile") || strcasestr(*entry, "include")))
            return error_set(err, ERR_INVALID, "%.*s may name a file of ignore rules",
                             (int)strcspn(*entry, "="), *entry);
    return 0;
}

static int add_rules(struct gitignore *rules, const char *top, const char *folder, const char *name,
                     struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO_FREE char *base = xasprintf("%s/", top);
    if (read_in(folder, name, &text, err) < 0)
        return -1;
    gitignore_add(rules, base, buf_str(&text));
    return 0;
}

int git_excludes_add(struct gitignore *rules, const char *top, struct error *err)
{
    /* In a submodule or a linked working tree, .git is a file that leads to the real folder. */
    AUTO_FREE char *linked = follow(top, ".git", "gitdir: ");
    AUTO_FREE char *own = linked ? STEAL(linked) : path_resolve(top, ".git");
    AUTO_FREE char *shared = follow(own, "commondir", "");
    const char *repository = shared ? shared : own;
    const char *home = variable_or("HOME", "/");
    AUTO_FREE char *usual_settings = path_resolve(home, ".config");
    const char *settings = variable_or("XDG_CONFIG_HOME", usual_settings);
    if (add_rules(rules, top, settings, "git/ignore", err) < 0 ||
        add_rules(rules, top, repository, "info/exclude", err) < 0 ||
        check_config(top, variable_or("GIT_CONFIG_SYSTEM", "/etc/gitconfig"), err) < 0 ||
        check_config(home, variable_or("GIT_CONFIG_GLOBAL", ".gitconfig"), err) < 0 ||
        check_config(settings, "git/config", err) < 0 ||
        check_config(repository, "config", err) < 0 ||
        check_config(own, "config.worktree", err) < 0)
        return -1;
    return check_variables(err);
}
