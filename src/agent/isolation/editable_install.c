#include "agent/isolation/editable_install.h"

#include <glob.h>
#include <string.h>

#include "base/fs.h"
#include "base/wildcard.h"

#define LARGEST_FILE_BYTES MIB

static void replace_in_file(const char *path, const char *from, const char *to)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(buf_free) struct buf changed = { 0 };
    struct error ignored;
    if (fs_read(path, LARGEST_FILE_BYTES, &text, &ignored) < 0)
        return;
    const char *rest = buf_str(&text);
    bool found = false;
    for (const char *match; (match = strstr(rest, from)); rest = match + strlen(from)) {
        /* Task 1's directory is a prefix of task 12's. */
        bool is_whole = strchr("/\r\n'\"", match[strlen(from)]) != NULL;
        buf_add(&changed, rest, (size_t)(match - rest));
        buf_adds(&changed, is_whole ? to : from);
        found = found || is_whole;
    }
    buf_adds(&changed, rest);
    struct stat info;
    if (found && stat(path, &info) == 0 &&
        fs_replace(path, changed.data, changed.len, &ignored) == 0)
        chmod(path, info.st_mode & 0777);
}

/* `below` is a glob that leads from `folder` to the roots of environments. */
static void rewrite_environments(const struct attempt_files *files, const char *folder,
                                 const char *below)
{
    static const char *const records[] = { "*.pth", "*.egg-link", "*editable*.py" };
    for (size_t i = 0; i < ARRAY_LEN(records) && folder; i++) {
        AUTO(buf_free) struct buf pattern = { 0 };
        wildcard_add_escaped(&pattern, folder);
        buf_addf(&pattern, "/%s/lib/python3*/*-packages/%s", below, records[i]);
        glob_t matches;
        if (glob(pattern.data, GLOB_NOSORT, NULL, &matches) != 0)
            continue;
        for (size_t j = 0; j < matches.gl_pathc; j++)
            replace_in_file(matches.gl_pathv[j], files->private_dir->path,
                            files->assignment->folder);
        globfree(&matches);
    }
}

static const char *task_variable(const struct attempt_files *files, const char *name)
{
    const char *value = strlist_getenv(&files->assignment->env, name);
    return value ? value : getenv(name);
}

void editable_install_redirect(const struct attempt_files *files)
{
    if (!files->private_dir || !*files->assignment->folder)
        return;
    const struct tree *baseline = &files->private_dir->baseline;
    for (size_t i = 0; i < baseline->len; i++)
        if (baseline->entries[i].target && !strchr(baseline->entries[i].path, '/'))
            rewrite_environments(files, baseline->entries[i].target, ".");
    rewrite_environments(files, task_variable(files, "HOME"), ".local");
    rewrite_environments(files, task_variable(files, "PYENV_ROOT"), "versions/*");
    const char *program = files->assignment->argv.items[0];
    AUTO_FREE char *program_dir =
        *program == '/' ? xstrndup(program, (size_t)(strrchr(program, '/') - program)) : NULL;
    rewrite_environments(files, program_dir, "..");
    const char *search_path = task_variable(files, "PATH");
    AUTO_FREE char *folders = xstrdup(search_path ? search_path : "");
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));)
        rewrite_environments(files, *folder == '/' ? folder : NULL, "..");
}
